// One attempt at a stage, as the loop over stages sees it.
#pragma once

#include "tppinn/march/job.hpp"
#include "tppinn/stage/context.hpp"
#include "tppinn/store/checkpoint.hpp"

namespace tppinn::march {

/// What a trainer knows of a row of the history.
struct LogEntry {
  problem::Method method;
  std::vector<double> terms;  ///< as `term_names` has them
  std::vector<double> unknowns{};
  double done = 0;                          ///< the fraction of the attempt that is behind
  std::function<network::Model()> model{};  ///< if the row is to have errors; called on the root

  [[nodiscard]] double loss() const { return std::accumulate(terms.begin(), terms.end(), 0.0); }
};

/// What the loop over stages lends to an attempt. An attempt keeps all that it must remember in
/// `state` and `progress`, and changes them only between its polls, so a restart repeats its steps.
struct Session {
  store::Checkpoint& state;
  stage::Progress& progress;
  /// Throws `Interrupted` if the run is to stop.
  std::function<void()> poll;
  /// Writes a checkpoint if one is due.
  std::function<void()> offer_checkpoint;
  /// Throws a `SharedFault` unless the number is finite.
  std::function<void(double)> require_finite;
  std::function<void(const LogEntry&)> log;
};

/// What a finished attempt has to show.
struct Assessment {
  network::Model model;
  stage::LocalError error;
  LogEntry last;
  stage::Estimates unknowns{};
  std::vector<stage::Measurement> measurements{};  ///< of each slab, if this trainer makes them
  std::optional<network::Model> error_field{};     ///< what a finer solution differs by, likewise
};

/// Every call is collective.
class Trainer {
 public:
  virtual ~Trainer() = default;

  /// Makes the first weights. The donor is the stage before, or an earlier attempt at this one.
  virtual void begin(const std::optional<network::Model>& donor) = 0;
  virtual void train() = 0;
  virtual Assessment assess() = 0;
  /// A few of the points of each term, as [axes, n], to be looked at.
  [[nodiscard]] virtual std::map<std::string, Tensor> some_points() const = 0;
};

}  // namespace tppinn::march
