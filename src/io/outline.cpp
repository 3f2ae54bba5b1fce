#include "tppinn/io/outline.hpp"

#include <highfive/highfive.hpp>

namespace tppinn::io {
namespace {

/// HDF5's own lock fails on Lustre and NFS.
struct WithoutLocking {
  static void apply(hid_t list) { H5Pset_file_locking(list, false, true); }
};

}  // namespace

std::optional<Outline> read_outline(const Path& path) {
  const HighFive::SilenceHDF5 quiet;
  try {
    HighFive::FileAccessProps access;
    access.add(WithoutLocking());
    const HighFive::File file(path.string(), HighFive::File::ReadOnly, access);
    return Outline{file.hasAttribute("format_version"), file.listObjectNames()};
  } catch (const HighFive::Exception&) {
    return std::nullopt;
  }
}

}  // namespace tppinn::io
