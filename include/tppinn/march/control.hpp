// Stage control: how long each stage is, how large its network, and when it is good enough.
// It sees the local error of each attempt, and never the reference.
#pragma once

#include "tppinn/march/records.hpp"
#include "tppinn/march/setting.hpp"

namespace tppinn::march {

/// The attempt at stage `number`, from `start` on.
Attempt plan_attempt(const Setting& setting, const Experience& experience, Index number,
                     double start, int retries = 0);

/// Every how many steps an optimiser's local error is looked at; zero for never.
Index check_interval(const Attempt& attempt, const problem::OptimizerPlan& optimizer);

/// Why the optimiser at work should stop at this local error, if it should. Updates
/// `progress.best`.
std::optional<std::string> reason_to_stop(const problem::OptimizerPlan& optimizer,
                                          double local_error, Progress& progress);

/// Learns from a finished attempt. Returns whether it stands; if not, the stage is tried again.
bool judge(const Setting& setting, double local_error, Progress& progress);

/// The relative error of all finished stages together.
double estimate_error(const Experience& experience);

}  // namespace tppinn::march
