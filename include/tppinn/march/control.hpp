// Stage control: when an attempt is good enough, and what to change if it is not. It sees each
// attempt's residuals and weights, and never the reference.
#pragma once

#include "tppinn/march/planning.hpp"
#include "tppinn/network/model.hpp"

namespace tppinn::march {

/// Every how many steps an optimiser's local error is looked at; zero for never.
Index check_interval(const Attempt& attempt, const problem::OptimizerPlan& optimizer);

/// Why the optimiser at work should stop at this local error, if it should. Updates
/// `progress.best`.
std::optional<std::string> reason_to_stop(const Setting& setting,
                                          const problem::OptimizerPlan& optimizer,
                                          const LocalError& error, Progress& progress);

/// Learns from a finished attempt. Returns whether it stands; if not, the stage is tried again.
bool judge(const Setting& setting, const network::Model& model, const LocalError& error,
           const Estimates& unknowns, Progress& progress);

/// The relative error of all finished stages together, which span this much time.
double estimate_error(const Experience& experience, double span);

/// After the last stage: what to start again with, if errors have grown beyond the tolerance and
/// more caution can mend that.
std::optional<Experience> next_pass(const Setting& setting, const Experience& experience);

}  // namespace tppinn::march
