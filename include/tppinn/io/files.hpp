// Files that survive a kill, a crash or a full disk.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace tppinn::io {

using Path = std::filesystem::path;

/// Throws `std::system_error`, naming the file.
std::string read_file(const Path& path);

/// After this, or after a fault at any moment of it, `path` holds all of the new bytes or what it
/// held before. With a `backup`, what it held before is kept under that name.
void write_atomically(const Path& path, std::string_view bytes, const Path& backup = {});

/// The two halves of that, for a file that something else writes: the name to write it under, and
/// the step that makes the finished and synced draft the file.
Path draft_of(const Path& path);
void publish_draft(const Path& path, const Path& backup = {});

/// An open file descriptor.
class Descriptor {
 public:
  Descriptor(Path path, int flags);
  ~Descriptor();
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  void write(std::string_view bytes) const;
  void sync() const;
  [[nodiscard]] std::int64_t size() const;
  void truncate(std::int64_t size) const;
  /// False if another process has the lock. The system drops it when the holder ends in any way.
  [[nodiscard]] bool try_lock() const;

 private:
  void check(bool succeeded) const;

  Path path_;
  int number_;
};

}  // namespace tppinn::io
