// Trains the stages in turn.
#pragma once

#include "tppinn/march/reference_solution.hpp"
#include "tppinn/march/trainer.hpp"
#include "tppinn/store/checkpoint.hpp"

namespace tppinn::march {

/// The checkpoint is the marcher's whole state: each step takes one checkpoint to the next, so a
/// run that restarts from any of them repeats the same steps.
class Marcher {
 public:
  /// All but `state` must outlive this.
  Marcher(const stage::RunContext& context, const ReferenceSolution& reference,
          const store::Store& store, const Job& job, store::Checkpoint state);

  /// Collective. Throws `Interrupted`, after a checkpoint, or a `SharedFault`.
  void run();
  [[nodiscard]] const stage::Progress& progress() const { return progress_; }

 private:
  /// Returns whether there is to be another.
  bool train_pass();
  void open_pass();
  void train_stage();
  /// Returns the attempt's model if it is to be tried again.
  std::optional<network::Model> train_attempt(const std::optional<network::Model>& donor);
  /// Writes the attempt's stages: one, or with observations all.
  void finish_stages(const Assessment& result, const stage::Shadow& shadow,
                     const std::map<std::string, Tensor>& points);

  void log(const LogEntry& entry);
  void offer_checkpoint();
  void require_finite(double loss) const;
  void poll() const;
  void save();
  [[nodiscard]] double seconds() const { return earlier_seconds_ + job_.seconds(); }

  const stage::RunContext& context_;
  const ReferenceSolution& reference_;
  const store::Store& store_;
  const Job& job_;
  store::Checkpoint state_;
  stage::Progress progress_;
  double earlier_seconds_;
  double last_save_;
  std::optional<store::History> history_;  // on the root
};

}  // namespace tppinn::march
