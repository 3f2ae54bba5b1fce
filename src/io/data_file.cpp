#include "tppinn/io/data_file.hpp"

#include <ATen/ops/imag.h>
#include <ATen/ops/real.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "io/csv.hpp"
#include "tppinn/errors.hpp"
#include "tppinn/io/archive.hpp"

namespace tppinn::io {
namespace {

using compute::Index;

/// The arrays at the top of the file: lists of one length, or fields [t, y, x] beside their axes.
class Hdf5File : public DataFile {
 public:
  explicit Hdf5File(const Path& path) : DataFile(path) {
    Archive archive;
    try {
      archive = read_archive(path);
    } catch (const UnreadableFile& error) {
      throw InputError(error.what());
    }
    for (const auto& [name, array] : archive.arrays) {
      if (name.find('/') != std::string::npos || array.dim() == 0) continue;
      if (array.is_complex()) {
        add(name + "_real", at::real(array));
        add(name + "_imag", at::imag(array));
      } else {
        add(name, array);
      }
    }
    if (std::ranges::any_of(columns_, [](const Tensor& column) { return column.dim() > 1; })) {
      span_grid();
    } else if (const auto x = find("x")) {
      shape_ = {columns_[position(*x)].numel()};
    }
  }

 private:
  void add(const std::string& name, const Tensor& array) {
    names_.push_back(name);
    columns_.push_back(array.squeeze().dim() == 1 ? array.squeeze() : array);
  }

  [[nodiscard]] std::size_t position(const std::string& name) const {
    return std::ranges::find(names_, name) - names_.begin();
  }

  void span_grid() {
    std::vector<Tensor*> axes;
    for (const char* wanted : {"t", "y", "x"}) {
      if (const auto name = find(wanted)) axes.push_back(&columns_[position(*name)]);
    }
    if (!axes.empty() && axes.back()->dim() > 1) {
      shape_ = axes.back()->sizes().vec();
      return;
    }
    for (const Tensor* axis : axes) shape_.push_back(axis->numel());
    for (std::size_t n = 0; n < axes.size(); ++n) {
      std::vector<Index> along(axes.size(), 1);
      along[n] = -1;
      *axes[n] = axes[n]->reshape(along).expand(shape_);
    }
  }

  [[nodiscard]] Tensor read(std::size_t column) const override {
    const Tensor& values = columns_[column];
    if (values.sizes() != at::IntArrayRef(shape_) || values.numel() == 0) {
      fail(fmt::format("{} is shaped [{}], and the coordinates call for [{}]{}", names_[column],
                       fmt::join(values.sizes(), ", "), fmt::join(shape_, ", "),
                       values.numel() == 0 ? ", with something in it" : ""));
    }
    if (const Tensor bad = values.isfinite().logical_not().flatten().nonzero(); bad.numel() > 0) {
      fail_at(bad[0].item<Index>(), fmt::format("{} is not finite", names_[column]));
    }
    return values;
  }

  [[nodiscard]] std::string row_name(Index place) const override {
    return fmt::format("element {}", place);
  }

  std::vector<Tensor> columns_;
  std::vector<Index> shape_;
};

}  // namespace

std::string lower_case(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::tolower(c); });
  return text;
}

std::unique_ptr<DataFile> DataFile::open(const Path& path,
                                         const std::vector<std::string>& coordinates) {
  constexpr std::array hdf5_endings{".h5", ".hdf5", ".hdf", ".nc"};
  if (std::ranges::count(hdf5_endings, lower_case(path.extension())) == 0) {
    return open_csv(path, coordinates);
  }
  return std::make_unique<Hdf5File>(path);
}

std::optional<std::string> DataFile::find(const std::string& name) const {
  std::vector<std::string> found(std::ranges::count(names_, name), name);
  if (found.empty()) {
    std::ranges::copy_if(names_, std::back_inserter(found), [&](const std::string& other) {
      return lower_case(other) == lower_case(name);
    });
  }
  if (found.size() > 1) fail(fmt::format("more than one column is named {}", name));
  return found.empty() ? std::nullopt : std::optional(found.front());
}

Tensor DataFile::column(const std::string& name) const {
  const auto found = find(name);
  if (!found) {
    fail(fmt::format("there is no column {}; it has {:.200}", name,
                     fmt::to_string(fmt::join(names_, ", "))));
  }
  return read(std::ranges::find(names_, *found) - names_.begin());
}

void DataFile::fail_at(std::int64_t place, const std::string& cause) const {
  fail(fmt::format("{}: {}", row_name(place), cause));
}

void DataFile::fail(const std::string& cause) const {
  throw InputError(fmt::format("{}: {}", path_.string(), cause));
}

}  // namespace tppinn::io
