#include "tppinn/io/archive.hpp"

#include <ATen/ops/empty.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <hdf5_hl.h>

#include <complex>
#include <highfive/highfive.hpp>

#include "tppinn/errors.hpp"

namespace tppinn::io {
namespace {

namespace h5 = HighFive;

void check(std::int64_t status) {
  if (status < 0) h5::HDF5ErrMapper::ToException<h5::Exception>("HDF5");
}

/// An HDF5 property that HighFive has no class for.
template <class Setter>
struct Property {
  Setter set;
  void apply(hid_t list) const { check(set(list)); }
};

h5::DataType number_type(bool is_complex) {
  return is_complex ? h5::create_datatype<std::complex<double>>() : h5::create_datatype<double>();
}

/// Without time stamps, the same contents give the same bytes.
template <class Properties>
Properties timeless() {
  Properties properties;
  properties.add(Property{[](hid_t list) { return H5Pset_obj_track_times(list, false); }});
  return properties;
}

/// Creates the group that a dataset is to go in.
std::string prepared(h5::File& file, const std::string& name) {
  const std::string group = Path(name).parent_path();
  if (!group.empty() && !file.exist(group))
    file.createGroup(group, timeless<h5::GroupCreateProps>());
  return name;
}

/// Chunks of about a megabyte, each with its checksum.
h5::DataSetCreateProps checksummed(const std::vector<std::size_t>& shape) {
  auto properties = timeless<h5::DataSetCreateProps>();
  if (shape.empty() || std::ranges::count(shape, 0) > 0) return properties;
  std::vector<hsize_t> chunk(shape.size());
  hsize_t room = 1 << 17;
  for (std::size_t axis = shape.size(); axis-- > 0; room /= chunk[axis]) {
    chunk[axis] = std::min<hsize_t>(shape[axis], room);
  }
  properties.add(h5::Chunking(chunk));
  properties.add(Property{H5Pset_fletcher32});
  return properties;
}

void write_contents(h5::File& file, const Archive& archive) {
  file.createAttribute("format_version", format_version);
  for (const auto& [name, tensor] : archive.arrays) {
    const Tensor host = tensor.cpu().contiguous();
    const std::vector<std::size_t> shape(host.sizes().begin(), host.sizes().end());
    const h5::DataType type = number_type(host.is_complex());
    file.createDataSet(prepared(file, name), h5::DataSpace(shape), type, checksummed(shape))
        .write_raw(static_cast<const char*>(host.data_ptr()), type);
  }
  for (const auto& [name, text] : archive.texts) {
    const h5::FixedLengthStringType type(text.size() + 1, h5::StringPadding::NullTerminated,
                                         h5::CharacterSet::Utf8);
    file.createDataSet(prepared(file, name), h5::DataSpace{1}, type, checksummed({1}))
        .write_raw(text.c_str(), type);
  }
  for (const auto& [name, axes] : archive.axes) {
    for (unsigned n = 0; n < axes.size(); ++n) {
      if (axes[n].empty()) continue;
      const h5::DataSet scale = file.getDataSet(axes[n]);
      if (H5DSis_scale(scale.getId()) == 0) check(H5DSset_scale(scale.getId(), axes[n].c_str()));
      check(H5DSattach_scale(file.getDataSet(name).getId(), scale.getId(), n));
    }
  }
}

void* resize_image(std::size_t size, H5FD_file_image_op_t /*why*/, void* image) noexcept {
  auto& bytes = *static_cast<std::string*>(image);
  try {
    bytes.resize(size);
  } catch (const std::exception&) {
    return nullptr;
  }
  return bytes.data();
}

/// Makes `image` the memory of HDF5's in-memory driver, so that it outlives the file.
herr_t keep_in(std::string& image, hid_t access) {
  H5FD_file_image_callbacks_t callbacks{
      .image_malloc = resize_image,
      .image_memcpy = nullptr,
      .image_realloc = [](void*, auto... rest) { return resize_image(rest...); },
      .image_free = [](void*, H5FD_file_image_op_t, void*) { return 0; },
      .udata_copy = [](void* owner) { return owner; },
      .udata_free = [](void*) { return 0; },
      .udata = &image};
  return H5Pset_file_image_callbacks(access, &callbacks);
}

/// The bytes of the closed file. H5Fget_file_image gives those of the open one, whose superblock
/// has a wrong checksum in HDF5 1.x.
std::string image_of(const Archive& archive, const std::string& name) {
  std::string image;
  h5::FileAccessProps access;
  access.add(Property{[](hid_t list) { return H5Pset_fapl_core(list, 1 << 16, false); }});
  access.add(Property{[&](hid_t list) { return keep_in(image, list); }});
  access.add(h5::FileVersionBounds(H5F_LIBVER_V110, H5F_LIBVER_V110));  // checksums on metadata
  ssize_t size = 0;
  {
    h5::File file(name, h5::File::Truncate, timeless<h5::FileCreateProps>(), access);
    write_contents(file, archive);
    file.flush();
    size = H5Fget_file_image(file.getId(), nullptr, 0);
    check(size);
  }
  image.resize(size);
  return image;
}

/// The path of each dimension's first scale. A reference that leads nowhere, as copying a dataset
/// to another file leaves, counts as no scale.
std::vector<std::string> scales_of(const h5::DataSet& dataset, std::size_t rank) {
  const H5DS_iterate_t take_path = [](hid_t, unsigned, hid_t scale, void* path) {
    std::string& text = *static_cast<std::string*>(path);
    text.resize(std::max<ssize_t>(H5Iget_name(scale, nullptr, 0), 0));
    H5Iget_name(scale, text.data(), text.size() + 1);
    text.erase(0, 1);  // the root's slash
    return 1;
  };
  std::vector<std::string> paths(rank);
  for (unsigned n = 0; n < rank; ++n)
    H5DSiterate_scales(dataset.getId(), n, nullptr, take_path, &paths[n]);
  return paths;
}

/// By netCDF's conventions, some values stand for gaps, and the rest may be packed.
void unpack(const h5::DataSet& dataset, const Tensor& values) {
  const auto numbers = [&](const char* name) {
    std::vector<double> all;
    if (!dataset.hasAttribute(name)) return all;
    const h5::Attribute attribute = dataset.getAttribute(name);
    if (attribute.getDataType().getClass() == h5::DataTypeClass::String) return all;
    all.resize(attribute.getSpace().getElementCount());
    attribute.read_raw(all.data());
    return all;
  };
  for (const char* name : {"_FillValue", "missing_value"}) {
    for (const double gap : numbers(name)) values.masked_fill_(values.eq(gap), std::nan(""));
  }
  for (const double factor : numbers("scale_factor")) values.mul_(factor);
  for (const double offset : numbers("add_offset")) values.add_(offset);
}

void read_dataset(const h5::DataSet& dataset, const std::string& name, Archive& archive) {
  const h5::DataType stored = dataset.getDataType();
  const H5T_class_t kind = H5Tget_class(stored.getId());
  if (kind == H5T_STRING && dataset.getElementCount() == 1) {
    archive.texts[name] = dataset.read<std::string>();
    return;
  }
  const bool is_complex = kind == H5T_COMPOUND && H5Tget_member_index(stored.getId(), "r") >= 0 &&
                          H5Tget_member_index(stored.getId(), "i") >= 0;
  if (!is_complex && kind != H5T_FLOAT && kind != H5T_INTEGER) return;
  const auto shape = dataset.getDimensions();
  const Tensor tensor = at::empty(std::vector<std::int64_t>(shape.begin(), shape.end()),
                                  is_complex ? at::kComplexDouble : at::kDouble);
  dataset.read_raw(static_cast<char*>(tensor.data_ptr()), number_type(is_complex));
  if (!is_complex) unpack(dataset, tensor);
  archive.arrays[name] = tensor;
  archive.axes[name] = scales_of(dataset, shape.size());
}

void read_group(const h5::Group& group, const std::string& prefix, const std::string& skipped,
                Archive& archive) {
  for (const std::string& name : group.listObjectNames()) {
    if (group.getLinkType(name) != h5::LinkType::Hard || prefix + name == skipped) continue;
    if (group.getObjectType(name) == h5::ObjectType::Group) {
      read_group(group.getGroup(name), prefix + name + "/", skipped, archive);
    } else if (group.getObjectType(name) == h5::ObjectType::Dataset) {
      read_dataset(group.getDataSet(name), prefix + name, archive);
    }
  }
}

void read_from(const Path& path, const std::function<void(const h5::File&)>& read) {
  if (!is_regular_file(path)) throw UnreadableFile(path.string() + ": there is no such file");
  const h5::SilenceHDF5 quiet;
  try {
    h5::FileAccessProps access;
    access.add(Property{[](hid_t list) { return H5Pset_file_locking(list, false, true); }});
    const h5::File file(path.string(), h5::File::ReadOnly, access);
    if (file.hasAttribute("format_version")) {
      if (const int version = file.getAttribute("format_version").read<int>();
          version > format_version) {
        throw InputError(fmt::format("{} has format version {}, and this tppinn-mpi reads up to {}",
                                     path.string(), version, format_version));
      }
    }
    read(file);
  } catch (const h5::Exception&) {
    throw UnreadableFile(path.string() + ": it is damaged, or is not an HDF5 file");
  }
}

}  // namespace

std::map<std::string, Tensor> Archive::group(const std::string& name) const {
  std::map<std::string, Tensor> members;
  for (const auto& [path, tensor] : arrays) {
    if (path.starts_with(name + "/")) members[path.substr(name.size() + 1)] = tensor;
  }
  return members;
}

void Archive::add_group(const std::string& name, const std::map<std::string, Tensor>& members) {
  for (const auto& [path, tensor] : members) arrays[fmt::format("{}/{}", name, path)] = tensor;
}

// The file is put together in memory, so HDF5 never meets a full disk or a file lock.
void write_archive(const Path& path, const Archive& archive, const Path& backup) {
  write_atomically(path, image_of(archive, path.string() + ".image"), backup);
}

struct ArchiveStream::File : h5::File {
  using h5::File::File;
  std::map<std::string, h5::DataSet> datasets;  // kept open, with their chunk caches
};

ArchiveStream::ArchiveStream(Path path) : path_(std::move(path)) {
  attempt([&] {
    h5::FileAccessProps access;
    access.add(Property{[](hid_t list) { return H5Pset_file_locking(list, false, true); }});
    access.add(h5::FileVersionBounds(H5F_LIBVER_V110, H5F_LIBVER_V110));
    file_ = std::make_unique<File>(draft_of(path_).string(), h5::File::Truncate,
                                   timeless<h5::FileCreateProps>(), access);
  });
}

// After a fault, closing the file would only try the same writes again, which HDF5 may not survive.
ArchiveStream::~ArchiveStream() {
  std::ignore = file_.release();
  std::error_code is_gone;
  remove(draft_of(path_), is_gone);
}

void ArchiveStream::attempt(const std::function<void()>& work) const {
  const h5::SilenceHDF5 quiet;
  errno = EIO;
  try {
    work();
  } catch (const h5::Exception&) {
    throw std::system_error(errno, std::generic_category(), "cannot write " + path_.string());
  }
}

void ArchiveStream::write(const std::string& name, const Tensor& rows, std::int64_t first,
                          std::int64_t total) {
  const Tensor host = rows.cpu().contiguous();
  const std::vector<std::size_t> count(host.sizes().begin(), host.sizes().end());
  std::vector<std::size_t> shape = count;
  std::vector<std::size_t> offset(count.size());
  shape.front() = total;
  offset.front() = first;
  const h5::DataType type = number_type(host.is_complex());
  attempt([&] {
    auto& open = file_->datasets;
    if (!open.contains(name)) {
      open.emplace(name, file_->createDataSet(prepared(*file_, name), h5::DataSpace(shape), type,
                                              checksummed(shape)));
    }
    open.at(name).select(offset, count).write_raw(static_cast<const char*>(host.data_ptr()), type);
  });
}

void ArchiveStream::finish(const Archive& rest) {
  attempt([&] {
    file_->flush();
    write_contents(*file_, rest);
    file_->flush();
  });
  file_.reset();
  Descriptor(draft_of(path_), O_RDONLY).sync();
  publish_draft(path_);
}

Archive read_archive(const Path& path, const std::string& skipped_group) {
  Archive archive;
  read_from(path, [&](const h5::File& file) {
    read_group(file.getGroup("/"), "", skipped_group, archive);
  });
  return archive;
}

Tensor read_rows(const Path& path, const std::string& name, std::int64_t first,
                 std::int64_t count) {
  Tensor rows;
  read_from(path, [&](const h5::File& file) {
    const h5::DataSet dataset = file.getDataSet(name);
    const bool is_complex = dataset.getDataType().getClass() == h5::DataTypeClass::Compound;
    std::vector<std::size_t> shape = dataset.getDimensions();
    std::vector<std::size_t> offset(shape.size());
    shape.front() = count;
    offset.front() = first;
    rows = at::empty(std::vector<std::int64_t>(shape.begin(), shape.end()),
                     is_complex ? at::kComplexDouble : at::kDouble);
    if (count > 0)
      dataset.select(offset, shape)
          .read_raw(static_cast<char*>(rows.data_ptr()), number_type(is_complex));
  });
  return rows;
}

}  // namespace tppinn::io
