// When an optimiser has done enough.
#pragma once

#include "tppinn/adapt/options.hpp"
#include "tppinn/stage/context.hpp"
#include "tppinn/stage/records.hpp"

namespace tppinn::adapt {

/// Every how many steps an optimiser's local error is looked at; zero for never.
Index check_interval(const stage::Attempt& attempt, const problem::OptimizerPlan& optimizer);

struct StopCheck {
  std::string reason;  ///< to stop; empty if the optimiser should go on
  stage::Best best;
};

StopCheck check_stop(const stage::RunContext& context, const problem::OptimizerPlan& optimizer,
                     const stage::LocalError& error, const stage::Progress& progress);

}  // namespace tppinn::adapt
