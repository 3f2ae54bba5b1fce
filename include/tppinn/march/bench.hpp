// Times training steps.
#pragma once

#include "tppinn/stage/stage.hpp"

namespace tppinn::march {

using compute::Index;

/// Seconds a step, averaged over the steps and the ranks.
struct StepTiming {
  problem::Method method;
  Index steps;
  Index parameters;
  Index points;  ///< in the interior
  double total;
  double compute;  ///< on this rank's points
  double reduce;   ///< in all-reduces, and waiting for the slowest rank
  double solve;    ///< in the optimiser's own algebra
  double loss;     ///< at the first step, to check that runs are comparable
};

/// Each of the first stage's optimisers, from the first weights, after one step of warming up. It
/// takes `steps` steps, or, if that is zero, as many as fit in about `seconds`. Collective.
std::vector<StepTiming> time_steps(const stage::RunContext& context, Index steps, double seconds);

}  // namespace tppinn::march
