// What a restart needs, and finding the newest intact copy of it.
#pragma once

#include <set>

#include "tppinn/optimize/optimizer.hpp"
#include "tppinn/problem/config.hpp"
#include "tppinn/store/folder.hpp"

namespace tppinn::store {

struct Checkpoint {
  double seconds = 0;  ///< that the run has taken, over all its jobs
  /// Nothing before the first stage. Between stages, only its stage number, start and experience
  /// count.
  std::optional<stage::Progress> progress;
  std::optional<network::Model> previous;  ///< the last finished stage
  stage::Shadow shadow;                    ///< of that stage
  Tensor trained;                          ///< undefined between stages
  optimize::State optimizer;

  /// The checkpoint at the handoff after a stage.
  static Checkpoint after(const FinishedStage& stage, double seconds);
  static Checkpoint read(const io::Path& path);

  [[nodiscard]] Index stages_before() const { return progress ? progress->attempt.stage - 1 : 0; }
};

/// What to do about a folder whose run cannot be continued.
inline constexpr const char* way_out =
    "use --fresh to move it aside, or --output to choose another folder";

/// Reads and writes a folder's checkpoints and stage files.
class Store {
 public:
  Store(FolderPaths paths, const problem::Config& config);

  /// The newest state that the folder holds without the files in `passed_over`, among which must
  /// be all that are damaged; a default one if it holds no run. A run of another problem is an
  /// `InputError`.
  [[nodiscard]] Checkpoint load(const std::set<io::Path>& passed_over = {}) const;
  /// An `InputError` if the checkpoint or stage file at `path` is of another problem.
  void check_problem(const io::Path& path) const;

  /// Keeps the checkpoint before.
  void save(const Checkpoint& checkpoint) const;
  void save(const FinishedStage& stage) const;
  /// Moves the stages aside if they are those of a pass before this one.
  void begin_pass(int pass) const;

 private:
  void check_identity(const io::Archive& archive, const Checkpoint& checkpoint) const;
  [[nodiscard]] bool is_of_earlier_pass(int pass) const;

  FolderPaths paths_;
  io::Archive preamble_;  // the config and its identity, which every file carries
};

}  // namespace tppinn::store
