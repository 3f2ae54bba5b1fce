// A user's table of numbers, from a CSV or an HDF5 file. Every fault is an `InputError`.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "tppinn/compute/tensor.hpp"
#include "tppinn/io/files.hpp"

namespace tppinn::io {

class DataFile {
 public:
  /// HDF5 if the name ends as such files' do, and else CSV. The file must have a column for each of
  /// `coordinates`, by which a CSV file's header is told from what stands above it. A column
  /// that is spelt exactly as one of these or of `taken` never stands for another name: beside a
  /// field T, the column T is not the time.
  static std::unique_ptr<DataFile> open(const Path& path,
                                        const std::vector<std::string>& coordinates,
                                        std::vector<std::string> taken = {});
  virtual ~DataFile() = default;

  /// A complex array is two columns, NAME_real and NAME_imag.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  /// The column of this name; failing that, the one that differs from it only in letter case.
  [[nodiscard]] std::optional<std::string> find(const std::string& name) const;

  /// Finite numbers. All columns have one shape: a list, or the grid that an HDF5 file's
  /// coordinates span. Only columns that are asked for have to hold numbers.
  [[nodiscard]] Tensor column(const std::string& name) const;
  /// The same, with NaN where nothing was measured: in a cell that is empty or says so.
  [[nodiscard]] Tensor column_with_gaps(const std::string& name) const;

  /// Whether a column has no number in it at all, as one of notes has not.
  [[nodiscard]] virtual bool is_text(const std::string& /*name*/) const { return false; }

  /// Fails with the file, the row of this place in a flattened column, and the cause.
  [[noreturn]] void fail_at(std::int64_t place, const std::string& cause) const;
  [[noreturn]] void fail(const std::string& cause) const;

 protected:
  DataFile(Path path, std::vector<std::string> taken)
      : path_(std::move(path)), taken_(std::move(taken)) {}
  /// Finite numbers, and NaN in the gaps.
  [[nodiscard]] virtual Tensor read(std::size_t column) const = 0;
  [[nodiscard]] virtual std::string row_name(std::int64_t place) const = 0;

  Path path_;
  std::vector<std::string> taken_;
  std::vector<std::string> names_;
};

std::string lower_case(std::string text);

}  // namespace tppinn::io
