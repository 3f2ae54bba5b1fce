// CSV files as people and their programs save them.
#pragma once

#include "tppinn/io/data_file.hpp"

namespace tppinn::io {

std::unique_ptr<DataFile> open_csv(const Path& path, Naming naming);

}  // namespace tppinn::io
