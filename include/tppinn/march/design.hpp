// A stage's plan with the engine's choices filled in: its networks, and how many points they need.
#pragma once

#include "tppinn/march/records.hpp"
#include "tppinn/march/setting.hpp"
#include "tppinn/network/model.hpp"

namespace tppinn::march {

struct StageDesign {
  StageDesign(const Setting& setting, const Attempt& attempt);

  network::Architecture architecture;  ///< with amplitudes of one
  Index interior_points;               ///< these are over all patches
  Index initial_points;
  Index boundary_points;
  std::vector<problem::OptimizerPlan> optimizers;
};

}  // namespace tppinn::march
