// What kind of HDF5 file something is, told without reading its data.
#pragma once

#include <optional>
#include <vector>

#include "tppinn/io/files.hpp"

namespace tppinn::io {

struct Outline {
  bool has_format_version;
  std::vector<std::string> names;  ///< of the datasets and groups at the top
};

/// Nothing if the file cannot be opened as HDF5.
std::optional<Outline> read_outline(const Path& path);

}  // namespace tppinn::io
