// A run's folder, held by the root rank. Nothing else knows its file names.
#pragma once

#include "tppinn/io/archive.hpp"
#include "tppinn/march/records.hpp"
#include "tppinn/network/model.hpp"

namespace tppinn::march {

struct FinishedStage {
  StageRecord record;
  network::Model model;
  Tensor drift{};                          ///< its parameters, if there is one
  std::map<std::string, Tensor> points{};  ///< some of each term's, for plots; written but not read
};

/// Where a folder's files are. Any rank may read them.
struct FolderPaths {
  io::Path root;

  [[nodiscard]] io::Path solution() const { return root / "solution.h5"; }
  [[nodiscard]] io::Path summary() const { return root / "summary.json"; }
  [[nodiscard]] io::Path history() const { return root / "history.csv"; }
  [[nodiscard]] io::Path config() const { return root / "config.toml"; }
  [[nodiscard]] io::Path checkpoint() const { return root / "checkpoint.h5"; }
  [[nodiscard]] io::Path older_checkpoint() const { return root / "checkpoint.previous.h5"; }
  [[nodiscard]] io::Path reference() const { return root / "reference.h5"; }
  [[nodiscard]] io::Path stage(Index number) const;
  /// Where the stages of a pass go when the next one begins.
  [[nodiscard]] io::Path abandoned_stages(int pass) const;

  /// How many stage files there are, from the first on without a gap.
  [[nodiscard]] Index finished_stages() const;
  [[nodiscard]] FinishedStage read_stage(Index number) const;
};

/// Keeps other jobs out of the folder while it exists.
class FolderLock {
 public:
  /// Creates the folder. With `fresh`, a run that is already there is first moved to
  /// FOLDER.old-N. A folder that is in use or cannot be written is an `InputError`.
  FolderLock(FolderPaths paths, bool fresh);

  /// Where the old run went, if one was moved.
  [[nodiscard]] const io::Path& moved_to() const { return moved_to_; }
  /// Removes what this run has made of a folder that did not exist before it.
  void undo() const;

 private:
  void acquire();

  FolderPaths paths_;
  io::Path moved_to_;
  io::Path first_created_;
  std::optional<io::Descriptor> lock_;
};

}  // namespace tppinn::march
