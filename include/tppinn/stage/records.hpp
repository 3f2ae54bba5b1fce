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
  double target = 0;      ///< the local error that is good enough; zero if there is no tolerance
  double least_size = 0;  ///< the fields' root mean square over the horizon, if they end here
  Inference inference{};

  [[nodiscard]] bool has_polynomials() const { return degree != expr::MultiIndex{}; }
  [[nodiscard]] problem::AnsatzKind kind() const {
    return hidden.empty() ? problem::AnsatzKind::Chebyshev : problem::AnsatzKind::Mlp;
  }
};

/// What stage control has learnt.
struct ControllerState {
  double length = 0;   ///< for the next stage
  network::Cuts cuts;  ///< for the next attempt, once there has been one
  Inference inference;
  int widenings = 0;         ///< of a default network that has no polynomials
  double squared_error = 0;  ///< the sum over the stages so far of their local errors'
  double squared_drift = 0;  ///< the integral over their time of the drift's
  double squared_size = 0;   ///< the same, of the fields'
  /// A run whose errors grew too much is made again, with all its targets times `caution`.
  int pass = 1;
  double caution = 1;
  double work = 0;             ///< patches times steps, in this pass
  double last_work = 0;        ///< the same, in the pass before
  double end = 0;              ///< of the horizon when the first stage was made
  double floor = 0;            ///< a local error below which more effort has failed to help
  std::vector<double> misses;  ///< the local errors of this stage's earlier attempts
};

/// The relative error that an attempt adds, judged from residuals at points not trained on.
struct LocalError {
  double equations = 0;
  double misfit = 0;              ///< of the observations, times the root of their weight
  std::vector<double> squares{};  ///< of both together, by patch
  double size = 0;                ///< of the fields, to which they are relative

  /// By patch and axis, if it has been measured: in what proportion the axes cause the error.
  std::vector<std::vector<double>> tails{};

  [[nodiscard]] double total() const { return std::hypot(equations, misfit); }
};

/// The unknowns, as an attempt leaves them.
struct Estimates {
  std::vector<double> values;
  /// Empty if the networks are too large for a Gram matrix.
  std::vector<std::vector<double>> covariance;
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
