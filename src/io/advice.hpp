// What to tell a user whose data file cannot be read as it is.
#pragma once

#include "tppinn/io/data_file.hpp"

namespace tppinn::io {

/// How to convert a file of another program's format, by its name; empty if it may be one of ours.
std::string how_to_convert(const Path& path);

/// The same, by the lines above a text file's numbers.
std::string how_to_convert_export(std::string_view head);

/// The line that would name the missing coordinates among these columns, at a guess.
std::string how_to_name(const std::vector<std::string>& columns, const Naming& naming);

}  // namespace tppinn::io
