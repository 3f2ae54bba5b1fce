// The optimisers, a file each.
#pragma once

#include "tppinn/optimize/optimizer.hpp"

namespace tppinn::optimize {

std::unique_ptr<Optimizer> make_adam(const problem::OptimizerPlan& plan);
std::unique_ptr<Optimizer> make_lbfgs(const problem::OptimizerPlan& plan, comm::Communicator ranks);
std::unique_ptr<Optimizer> make_soap(const problem::OptimizerPlan& plan, comm::Communicator ranks);
std::unique_ptr<Optimizer> make_levenberg_marquardt(const comm::Placement& placement);

/// A number in an optimiser's state.
double recall(const State& state, const std::string& name, double initial);
void remember(State& state, const std::string& name, double value);

/// Begins the name of an entry that is the sum of what all ranks hold under that name.
inline constexpr std::string_view partial = "partial_";

}  // namespace tppinn::optimize
