// A run's folder, held by the root rank. Nothing else knows its file names.
#pragma once

#include "tppinn/io/archive.hpp"
#include "tppinn/network/model.hpp"
#include "tppinn/stage/shadow.hpp"

namespace tppinn::store {

using compute::Index;

struct FinishedStage {
  stage::StageRecord record;
  network::Model model;
  stage::Shadow shadow{};
  std::map<std::string, Tensor> points{};  ///< some of each term's, for plots; written but not read
};

/// Where a file has what is of a family's member n, counted from 0; with a slash at the end.
std::string member_group(std::size_t n);

void store_shadow(const stage::Shadow& shadow, io::Archive& archive, const std::string& group = "");
stage::Shadow load_shadow(const io::Archive& archive, const std::string& group = "");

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
  [[nodiscard]] io::Path stages() const { return root / "stages"; }
  [[nodiscard]] io::Path stage(Index number) const;
  /// Where the stages of a pass go when the next one begins, and where damaged files go.
  [[nodiscard]] io::Path abandoned() const { return root / "abandoned"; }

  /// How many stage files there are, from the first on without a gap.
  [[nodiscard]] Index finished_stages() const;
  [[nodiscard]] FinishedStage read_stage(Index number) const;
};

/// Whether anything has that name, if only a link that leads nowhere.
bool is_taken(const io::Path& path);

/// What is named as a stage file in `folder`, by number.
std::map<Index, io::Path> stage_files(const io::Path& folder);

/// Creates the first of STEM-1, STEM-2 and so on that is not taken.
io::Path create_numbered_folder(const io::Path& stem);

/// Moves files from below `source` to the same places below `target`, in their order.
void move_files(const std::vector<io::Path>& files, const io::Path& source, const io::Path& target);

/// Keeps other jobs out of the folder while it exists.
class FolderLock {
 public:
  /// Creates the folder. One that is in use or cannot be written is an `InputError`.
  explicit FolderLock(FolderPaths paths);

  /// Removes what this run has made of a folder that did not exist before it.
  void undo() const;

 private:
  FolderPaths paths_;
  io::Path first_created_;
  std::optional<io::Descriptor> lock_;
};

}  // namespace tppinn::store
