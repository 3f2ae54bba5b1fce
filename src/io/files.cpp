#include "tppinn/io/files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <fstream>
#include <sstream>
#include <system_error>

namespace tppinn::io {

std::string read_file(const Path& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file || is_directory(path)) {
    throw std::system_error(file ? EISDIR : errno, std::generic_category(),
                            "cannot read " + path.string());
  }
  std::ostringstream bytes;
  bytes << file.rdbuf();
  return std::move(bytes).str();
}

Path draft_of(const Path& path) {
  return path.parent_path() / Path(".").concat(path.filename().string()).concat(".partial");
}

void write_atomically(const Path& path, std::string_view bytes, const Path& backup) {
  const Path draft = draft_of(path);
  try {
    const Descriptor file(draft, O_WRONLY | O_CREAT | O_TRUNC);
    file.write(bytes);
    file.sync();
  } catch (const std::system_error& error) {
    unlink(draft.c_str());
    throw std::system_error(error.code(), "cannot write " + path.string());
  }
  publish_draft(path, backup);
}

void publish_draft(const Path& path, const Path& backup) {
  if (!backup.empty() && exists(path)) rename(path, backup);
  rename(draft_of(path), path);
  Descriptor(absolute(path).parent_path(), O_RDONLY | O_DIRECTORY).sync();
}

Descriptor::Descriptor(Path path, int flags)
    : path_(std::move(path)), number_(open(path_.c_str(), flags | O_CLOEXEC, 0666)) {
  check(number_ >= 0);
}

Descriptor::~Descriptor() { close(number_); }

void Descriptor::check(bool succeeded) const {
  if (succeeded) return;
  throw std::system_error(errno, std::generic_category(), "cannot write " + path_.string());
}

void Descriptor::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = ::write(number_, bytes.data(), bytes.size());
    check(written >= 0 || errno == EINTR);
    bytes.remove_prefix(std::max<ssize_t>(written, 0));
  }
}

void Descriptor::sync() const { check(fsync(number_) == 0); }
std::int64_t Descriptor::size() const { return lseek(number_, 0, SEEK_END); }
void Descriptor::truncate(std::int64_t size) const { check(ftruncate(number_, size) == 0); }

// On GPFS, flock would hold only within a node. A file system mounted without locks, as Lustre can
// be, fails in another way; the run goes on.
bool Descriptor::try_lock() const {
  struct flock whole_file{};
  whole_file.l_type = F_WRLCK;
  return fcntl(number_, F_OFD_SETLK, &whole_file) == 0 || (errno != EAGAIN && errno != EACCES);
}

}  // namespace tppinn::io
