// A stage's plan with the engine's choices filled in: its networks, and how many points they need.
#pragma once

#include "tppinn/network/model.hpp"
#include "tppinn/stage/context.hpp"
#include "tppinn/stage/records.hpp"

namespace tppinn::stage {

struct StageDesign {
  StageDesign(const RunContext& context, const Attempt& attempt);

  network::Architecture architecture;  ///< with amplitudes of one
  Index interior_points;               ///< these are over all patches
  Index initial_points;
  Index initial_sets = 1;  ///< of so many points, which the steps take in turn
  Index boundary_points;
  std::vector<problem::OptimizerPlan> optimizers;
  at::ScalarType precision;
};

}  // namespace tppinn::stage
