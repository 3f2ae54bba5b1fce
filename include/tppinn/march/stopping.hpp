// When an optimiser has done enough.
#pragma once

#include "tppinn/march/records.hpp"
#include "tppinn/march/setting.hpp"

namespace tppinn::march {

/// Every how many steps an optimiser's local error is looked at; zero for never.
Index check_interval(const Attempt& attempt, const problem::OptimizerPlan& optimizer);

struct StopCheck {
  std::string reason;  ///< to stop; empty if the optimiser should go on
  Best best;
};

StopCheck check_stop(const Setting& setting, const problem::OptimizerPlan& optimizer,
                     const LocalError& error, const Progress& progress);

}  // namespace tppinn::march
