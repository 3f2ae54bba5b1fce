// What a restart needs, and finding the newest intact copy of it.
#pragma once

#include "tppinn/march/folder.hpp"
#include "tppinn/optimize/optimizer.hpp"
#include "tppinn/problem/config.hpp"

namespace tppinn::march {

struct Checkpoint {
  double seconds = 0;  ///< that the run has taken, over all its jobs
  /// Nothing before the first stage. Between stages, only its stage number, start and experience
  /// count.
  std::optional<Progress> progress;
  std::optional<network::Model> previous;  ///< the last finished stage
  Tensor drift;                            ///< the parameters of its drift, if it has one
  Tensor trained;                          ///< undefined between stages
  optimize::State optimizer;

  /// The checkpoint at the handoff after a stage.
  static Checkpoint after(const FinishedStage& stage, double seconds);
};

/// Reads and writes a folder's checkpoints and stage files.
class Store {
 public:
  Store(FolderPaths paths, const problem::Config& config);

  /// The newest state that the folder holds; a default one if it holds no run. Damaged files are
  /// passed over with a note. A run of another problem is an `InputError`.
  [[nodiscard]] Checkpoint load(std::vector<std::string>& notes) const;

  /// Keeps the checkpoint before.
  void save(const Checkpoint& checkpoint) const;
  void save(const FinishedStage& stage) const;
  /// Moves the stages aside if they are those of a pass before this one.
  void begin_pass(int pass) const;

 private:
  void check_identity(const io::Archive& archive, const Checkpoint& checkpoint) const;
  void check_holds_no_results() const;
  [[nodiscard]] Index finished_stages(int pass) const;

  FolderPaths paths_;
  io::Archive preamble_;  // the config and its identity, which every file carries
};

}  // namespace tppinn::march
