// An HDF5 file as a value: named arrays and texts.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "tppinn/compute/tensor.hpp"
#include "tppinn/io/files.hpp"

namespace tppinn::io {

/// The attribute `format_version` of every file that we write.
inline constexpr int format_version = 1;

/// A file is missing, is not HDF5, or fails its checksums.
struct UnreadableFile : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Archive {
  /// By path, such as "reference/psi". Float64 or complex128; on the host when read.
  std::map<std::string, Tensor> arrays{};
  std::map<std::string, std::string> texts{};
  /// For an array, the path of the 1D array that is each dimension's scale, or "" where it has
  /// none. Every array that is read has an entry.
  std::map<std::string, std::vector<std::string>> axes{};

  /// The arrays under "GROUP/", without that prefix.
  [[nodiscard]] std::map<std::string, Tensor> group(const std::string& name) const;
  void add_group(const std::string& name, const std::map<std::string, Tensor>& members);
};

/// Writes atomically, with a checksum on everything.
void write_archive(const Path& path, const Archive& archive, const Path& backup = {});

/// The same, for arrays that are too large to hold: they go to the disk some rows at a time. Faults
/// are `std::system_error`s, and unless it is finished it leaves no file.
class ArchiveStream {
 public:
  explicit ArchiveStream(Path path);
  ~ArchiveStream();
  ArchiveStream(const ArchiveStream&) = delete;
  ArchiveStream& operator=(const ArchiveStream&) = delete;

  /// Writes the rows from `first` on of an array that has `total`.
  void write(const std::string& name, const Tensor& rows, std::int64_t first, std::int64_t total);
  /// Adds the rest, whose axes may be those of the streamed arrays too.
  void finish(const Archive& rest);

 private:
  struct File;
  void attempt(const std::function<void()>& work) const;

  Path path_;
  std::unique_ptr<File> file_;
};

/// Reads every dataset that holds numbers, complex numbers or one text. A file of a newer format
/// is an `InputError`.
Archive read_archive(const Path& path, const std::string& skipped_group = "");

/// Some rows of one of its arrays.
Tensor read_rows(const Path& path, const std::string& name, std::int64_t first, std::int64_t count);

}  // namespace tppinn::io
