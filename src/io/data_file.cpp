#include "tppinn/io/data_file.hpp"

#include <ATen/ops/imag.h>
#include <ATen/ops/real.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include "io/advice.hpp"
#include "io/csv.hpp"
#include "tppinn/errors.hpp"
#include "tppinn/io/layout.hpp"

namespace tppinn::io {
namespace {

using compute::Index;

/// The arrays at the top of the file: lists of one length, or fields beside their axes.
class Hdf5File : public DataFile {
 public:
  Hdf5File(const Path& path, Naming naming) : DataFile(path, std::move(naming)) {
    try {
      archive_ = read_archive(path);
    } catch (const UnreadableFile& error) {
      throw InputError(error.what());
    }
    bool has_grid = false;
    for (auto& [name, array] : archive_.arrays) {
      if (name.find('/') != std::string::npos || array.dim() == 0) continue;
      if (array.squeeze().dim() == 1) array = array.squeeze();
      has_grid |= array.dim() > 1;
      for (const char* part :
           array.is_complex() ? std::vector{"_real", "_imag"} : std::vector{""}) {
        names_.push_back(name + part);
        sources_.push_back(name);
      }
    }
    rename_columns();
    find_shape(naming_.coordinates, has_grid);
  }

 private:
  [[nodiscard]] const Tensor& array(const std::string& name) const {
    return archive_.arrays.at(name);
  }

  void find_shape(std::vector<std::string> coordinates, bool has_grid) {
    if (std::ranges::count(coordinates, "t") == 0) coordinates.emplace_back("t");
    std::vector<std::string> axes;
    for (const std::string& wanted : std::views::reverse(coordinates)) {
      if (const auto column = position_of(wanted)) axes.push_back(sources_[*column]);
    }
    if (axes.empty()) return;
    if (!has_grid || array(axes.back()).dim() > 1) {
      // A snapshot has one time for all its points, and a probe one place.
      const auto size = [&](const std::string& axis) { return array(axis).numel(); };
      shape_ = array(std::ranges::max(std::views::reverse(axes), {}, size)).sizes().vec();
      for (const std::string& axis : axes) {
        if (size(axis) == 1) archive_.arrays[axis] = array(axis).squeeze().expand(shape_);
      }
      return;
    }
    axes_ = axes;
    for (const std::string& axis : axes_) shape_.push_back(array(axis).numel());
  }

  /// At every point of the grid, if there is one.
  [[nodiscard]] Tensor laid_out(const std::string& name) const {
    if (axes_.empty()) return array(name);
    if (const auto axis = std::ranges::find(axes_, name); axis != axes_.end()) {
      std::vector<Index> along(axes_.size(), 1);
      along[axis - axes_.begin()] = -1;
      return array(name).reshape(along).expand(shape_);
    }
    try {
      return in_order_of(axes_, archive_, name);
    } catch (const std::invalid_argument& error) {
      fail(error.what());
    }
  }

  [[nodiscard]] Tensor read(std::size_t column) const override {
    const std::string& name = names_[column];
    Tensor values = laid_out(sources_[column]);
    if (values.is_complex()) {  // NumPy's NaN is nan + 0j, and that zero is no measurement
      values = (name.ends_with("_real") ? at::real(values) : at::imag(values))
                   .masked_fill(values.isnan(), std::nan(""));
    }
    if (values.sizes() != at::IntArrayRef(shape_) || values.numel() == 0) {
      fail(fmt::format("{} is shaped [{}], and the coordinates call for [{}]{}", name,
                       fmt::join(values.sizes(), ", "), fmt::join(shape_, ", "),
                       values.numel() == 0 ? ", with something in it" : ""));
    }
    if (const Tensor bad = values.isinf().flatten().nonzero(); bad.numel() > 0)
      fail_at(bad[0].item<Index>(), fmt::format("{} is not finite", name));
    return values;
  }

  [[nodiscard]] std::string row_name(Index place) const override {
    return fmt::format("element {}", place);
  }

  Archive archive_;
  std::vector<std::string> sources_;  // by column: its array
  std::vector<std::string> axes_;     // none if each point has its own coordinates
  std::vector<Index> shape_;
};

}  // namespace

std::string lower_case(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::tolower(c); });
  return text;
}

std::optional<std::size_t> column_number(std::string_view text) {
  std::size_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

std::unique_ptr<DataFile> DataFile::open(const Path& path, Naming naming) {
  if (const std::string advice = how_to_convert(path); !advice.empty())
    throw InputError(fmt::format("{}: {}", path.string(), advice));
  naming.taken.insert(naming.taken.end(), naming.coordinates.begin(), naming.coordinates.end());
  constexpr std::array hdf5_endings{".h5", ".hdf5", ".hdf", ".nc"};
  if (std::ranges::count(hdf5_endings, lower_case(path.extension())) == 0)
    return open_csv(path, std::move(naming));
  return std::make_unique<Hdf5File>(path, std::move(naming));
}

void DataFile::rename_columns() {
  const auto lacks = [&](const std::string& name, const std::string& advice) {
    fail(fmt::format("there is no column {}; it has {:.200}{}", name,
                     fmt::to_string(fmt::join(names_, ", ")), advice));
  };
  std::vector<std::string> names = names_;
  for (const auto& entry : naming_.renamed) std::ranges::replace(names, entry.second, "");
  for (const auto& [own, name] : naming_.renamed) {
    if (const auto column = position_of(own)) {
      names[*column] = name;
    } else {
      lacks(own, column_number(own) == 0 ? ", which are numbered from 1" : "");
    }
  }
  std::swap(names, names_);
  for (const std::string& coordinate : naming_.coordinates) {
    if (position_of(coordinate)) continue;
    names_ = names;
    lacks(coordinate, how_to_name(names, naming_));
  }
}

std::optional<std::size_t> DataFile::position_of(const std::string& name) const {
  const bool has_exact = std::ranges::count(names_, name) > 0;
  const auto matches = [&](const std::string& other) {
    return has_exact ? other == name
                     : lower_case(other) == lower_case(name) &&
                           std::ranges::count(naming_.taken, other) == 0;
  };
  if (std::ranges::count_if(names_, matches) > 1)
    fail(fmt::format("more than one column is named {}", name));
  if (const auto found = std::ranges::find_if(names_, matches); found != names_.end())
    return found - names_.begin();
  const std::size_t number = column_number(name).value_or(0);
  return number > 0 && number <= names_.size() ? std::optional(number - 1) : std::nullopt;
}

std::optional<std::string> DataFile::find(const std::string& name) const {
  const auto column = position_of(name);
  return column ? std::optional(names_[*column]) : std::nullopt;
}

Tensor DataFile::column(const std::string& name) const {
  Tensor values = column_with_gaps(name);
  if (const Tensor gaps = values.isnan().flatten().nonzero(); gaps.numel() > 0)
    fail_at(gaps[0].item<Index>(), fmt::format("{} is missing", name));
  return values;
}

Tensor DataFile::column_with_gaps(const std::string& name) const {
  const auto found = position_of(name);
  if (!found) {
    fail(fmt::format("there is no column {}; it has {:.200}", name,
                     fmt::to_string(fmt::join(names_, ", "))));
  }
  return read(*found);
}

void DataFile::fail_at(std::int64_t place, const std::string& cause) const {
  fail(fmt::format("{}: {}", row_name(place), cause));
}

void DataFile::fail(const std::string& cause) const {
  throw InputError(fmt::format("{}: {}", path_.string(), cause));
}

}  // namespace tppinn::io
