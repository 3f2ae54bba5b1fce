// A user's table of numbers, from a CSV or an HDF5 file. Every fault is an `InputError`.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "tppinn/compute/tensor.hpp"
#include "tppinn/io/files.hpp"

namespace tppinn::io {

/// What a file's columns are called.
struct Naming {
  /// The file must have a column for each, by which a CSV file's header is told from what stands
  /// above it.
  std::vector<std::string> coordinates;
  /// A column that is spelt exactly as one of these or as a coordinate never stands for another
  /// name: beside a field T, the column T is not the time.
  std::vector<std::string> taken{};
  /// Our name for a column, by its own or by its number from 1.
  std::map<std::string, std::string> renamed{};
  /// The config's key that does so; empty where `--column` does.
  std::string key{};
  /// What a file with no header is likely to hold after the coordinates.
  std::vector<std::string> values{};
};

class DataFile {
 public:
  /// HDF5 if the name ends as such files' do, and else CSV.
  static std::unique_ptr<DataFile> open(const Path& path, Naming naming);
  virtual ~DataFile() = default;

  /// A complex array is two columns, NAME_real and NAME_imag.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  /// The column of this name; failing that, the one that differs from it only in letter case,
  /// or that has this number.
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
  DataFile(Path path, Naming naming) : path_(std::move(path)), naming_(std::move(naming)) {}
  /// Gives the columns the user's names, and fails if a coordinate is then missing.
  void rename_columns();
  [[nodiscard]] std::optional<std::size_t> position_of(const std::string& name) const;
  /// Finite numbers, and NaN in the gaps.
  [[nodiscard]] virtual Tensor read(std::size_t column) const = 0;
  [[nodiscard]] virtual std::string row_name(std::int64_t place) const = 0;

  Path path_;
  Naming naming_;
  std::vector<std::string> names_;
};

std::string lower_case(std::string text);

/// The number of a column, if all of the text is one.
std::optional<std::size_t> column_number(std::string_view text);

}  // namespace tppinn::io
