// Where a run stands, and what its stages did. These are what checkpoints and stage files hold
// beside the arrays.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tppinn/network/partition.hpp"
#include "tppinn/problem/plan.hpp"

namespace tppinn::stage {

using compute::Index;
using compute::Interval;

/// How an inverse problem is posed for one attempt.
struct Inference {
  double data_weight = 1;      ///< on the observations' mean square; less, the noisier they are
  std::vector<Index> zeros{};  ///< unknowns that are held at zero
};

/// One try at a stage; or, with observations, at all stages together, which meet at cuts in time.
struct Attempt {
  Index stage = 1;  ///< counted from 1
  int retries = 0;
  Interval time;
  std::vector<Index> hidden;
  expr::MultiIndex degree{};  ///< the polynomials' highest along each axis
  network::Cuts cuts{};
  double target = 0;  ///< the local error that is good enough; zero if there is no tolerance
  std::vector<double> least_sizes{};  ///< by field: errors are relative to no less than these
  Inference inference{};
  /// Of SOAP, if the engine has chosen that; otherwise it chooses Levenberg-Marquardt.
  Index steps = 0;

  [[nodiscard]] bool has_polynomials() const { return degree != expr::MultiIndex{}; }
  [[nodiscard]] problem::AnsatzKind kind() const {
    return hidden.empty() ? problem::AnsatzKind::Chebyshev : problem::AnsatzKind::Mlp;
  }
};

/// The fields and their errors over a span of time: means over that and over space, by component.
struct Measurement {
  double span = 0;
  std::vector<double> means{}, variances{};
  std::vector<double> errors{};  ///< squared
  /// The squared error that the finer solution itself made here, which `errors` lacks.
  std::vector<double> unresolved{};
  network::Vector place{};  ///< where the error is largest
};

/// The relative error that a run had at a time.
struct Mark {
  double time = 0, error = 0;
};

/// A stage that missed its target, and had to stand.
struct Trouble {
  enum class Cause : std::uint8_t { None, Rounding, Roughness, Settings, BlowUp, Singular };
  Cause cause = Cause::None;
  double error = 0;
  network::Vector place{};
};

/// What the finished stages add up to.
struct Ledger {
  Measurement whole, latest;  ///< of all stages that were measured, and of the last
  std::vector<Mark> marks;    ///< the last few at which the error had grown some times over
  double held_for = 0;        ///< the time for which it stayed within the tolerance
  Trouble trouble;            ///< the worst
};

/// What stage control has learnt.
struct ControllerState {
  double length = 0;   ///< for the next stage
  network::Cuts cuts;  ///< for the next attempt, once there has been one
  Inference inference;
  int widenings = 0;           ///< of a default network that has no polynomials
  double steps = 0;            ///< of SOAP, for the next attempt
  bool starts_afresh = false;  ///< whether the next attempt ignores the weights of the last
  Ledger ledger;
  /// Of the stages whose errors were not measured: the sum of their local errors' squares, and, in
  /// a run of the first release, the integral over time of the propagated error's.
  double squared_error = 0, squared_drift = 0;
  /// A run whose errors grew too much is made again, with all its targets times `caution`.
  int pass = 1;
  double caution = 1;
  std::vector<double> foreseen;  ///< by field: its size in the pass before
  Mark last_pass;                ///< where that pass ended
  double end = 0;                ///< of the horizon when the first stage was made
  double floor = 0;              ///< a local error below which more effort has failed to help
  std::vector<double> misses;    ///< by how many times this stage's earlier attempts missed
  std::vector<double> glimpsed;  ///< by field: the size over the horizon that attempts have shown
  double exposure =
      0;  ///< the last stage's length, times the rate at which errors could grow in it
  std::vector<double> rough_starts;  ///< times from which a diffusing field was not smooth
};

/// The relative error that an attempt adds: measured for batched patches, and otherwise judged from
/// residuals at points not trained on.
struct LocalError {
  double equations = 0;
  double misfit = 0;              ///< of the observations, times the root of their weight
  std::vector<double> squares{};  ///< of both together, by patch

  /// By patch and axis, if it has been measured: in what proportion the axes cause the error.
  std::vector<std::vector<double>> tails{};

  [[nodiscard]] double total() const { return std::hypot(equations, misfit); }
};

/// The unknowns, as an attempt leaves them.
struct Estimates {
  std::vector<double> values;
  /// Empty if the networks are too large for a Gram matrix.
  std::vector<std::vector<double>> covariance;
  /// Changes of the unknowns that leave all that was observed as it is.
  std::vector<std::vector<double>> undetermined{};
  bool has_collapsed = false;  ///< whether they have made an equation hold for any field
  /// The observations' residuals over their variation; and the part of that which neighbouring
  /// points share, as they do not share noise.
  double misfit = 0, systematic = 0;
};

/// The lowest local error so far, to tell when training has stalled.
struct Best {
  double error = 0;
  Index step = 0;
};

struct Progress {
  Attempt attempt;
  ControllerState experience;
  Index phase = 0;        ///< which of the stage's optimisers is at work
  Index phase_steps = 0;  ///< that it has taken
  Index attempt_steps = 0;
  Index stage_steps = 0;  ///< over all attempts
  Best best;
  bool has_converged = false;      ///< with the last step
  std::vector<std::string> stops;  ///< why each earlier optimiser of this attempt stopped
};

struct StageRecord {
  Attempt attempt;
  Index steps = 0;
  double loss = 0;
  double local_error = 0;
  std::vector<std::string> stops;
  ControllerState experience;  ///< after this stage
  Estimates unknowns;
};

std::string to_text(const Progress& progress);
std::string to_text(const StageRecord& record);
Progress parse_progress(const std::string& text);
StageRecord parse_stage_record(const std::string& text);

}  // namespace tppinn::stage
