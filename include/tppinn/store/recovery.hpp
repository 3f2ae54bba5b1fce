// Makes a folder fit for a job to work in, whatever it holds. Nothing is deleted, and nothing is
// touched that no run wrote.
#pragma once

#include "tppinn/store/checkpoint.hpp"

namespace tppinn::store {

struct Recovery {
  std::vector<std::string> notes;  ///< of what was moved, and where to
  double seconds = 0;              ///< that the run had taken, by a checkpoint that was moved
  bool has_users_config = false;   ///< config.toml is the user's, and repeats this run as it is
};

/// With `fresh`, moves the folder's run to FOLDER.old-N. Otherwise, moves its damaged files,
/// and all that was built on them, to abandoned/damaged-N. A foreign file under a name that the job
/// needs, or a run that it may not continue, is an `InputError`, and then nothing has been moved.
/// For the rank that holds the lock.
Recovery recover(const problem::Config& config, const FolderPaths& paths, bool fresh,
                 const Store& store, bool solves_reference);

}  // namespace tppinn::store
