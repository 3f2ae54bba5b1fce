// Which of the files that have a run's names a run wrote. A folder may hold the user's own under
// any of them, so each is judged by its contents.
//
// A file that cannot be read tells nothing of its author. It counts as a run's damaged file only in
// a folder that holds a run, and only if it begins as ours do or the run must have written it.
#pragma once

#include <set>

#include "tppinn/errors.hpp"
#include "tppinn/store/folder.hpp"

namespace tppinn::store {

struct Inventory {
  /// Reads every checkpoint and stage file in full, and changes nothing.
  explicit Inventory(const FolderPaths& paths);

  /// The intact and the damaged.
  [[nodiscard]] std::set<io::Path> ours() const;

  std::set<io::Path> intact;
  std::set<io::Path> damaged;
  std::set<io::Path> foreign;
};

/// The stage files that a run has left in the folders of its earlier passes.
std::vector<io::Path> abandoned_files(const FolderPaths& paths);

/// Whether there is a summary that a run wrote at `path`.
bool is_summary(const io::Path& path);
/// Whether there is a solution that a run wrote at `path`.
bool is_solution(const io::Path& path);

/// What to say of a foreign file whose name the run needs.
std::string in_the_way(const io::Path& path);

}  // namespace tppinn::store
