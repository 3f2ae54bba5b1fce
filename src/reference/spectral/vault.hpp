// What the solver keeps in its file, so that a restart goes on from there.
//
// The large arrays are divided among the ranks along their first dimension. They pass through the
// root a few rows at a time, and each rank reads its own rows back.
#pragma once

#include "tppinn/reference/spectral.hpp"

namespace tppinn::reference {

/// One rank's view of it.
struct Kept {
  io::Archive shared;
  std::map<std::string, Tensor> divided;
};

/// Where the frames that answer request n are kept, as [times, symbols, z, y, x].
std::string answer_name(std::size_t n);

/// Which of an array's rows a rank holds, if the first `holders` ranks share them.
comm::Range rows_of(int rank, int holders, Index rows);

/// Collective. Does nothing if the path is empty.
void save(const io::Path& path, const Kept& kept, const comm::Communicator& ranks);

/// Collective. Nothing unless the file is sound, and has these texts. The array "state" has a row
/// for each rank that worked on it, and the others are shared by `keepers`.
Kept load(const io::Path& path, const std::map<std::string, std::string>& texts, int keepers,
          const comm::Communicator& ranks);

/// Some rows of a divided array. One rank may call it alone.
Tensor load_rows(const io::Path& path, const std::string& name, comm::Range rows);

}  // namespace tppinn::reference
