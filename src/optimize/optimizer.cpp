#include "optimize/optimizers.hpp"

namespace tppinn::optimize {

std::unique_ptr<Optimizer> Optimizer::create(const problem::OptimizerPlan& plan,
                                             const comm::Placement& placement) {
  switch (plan.method) {
    case problem::Method::Adam: return make_adam(plan);
    case problem::Method::Lbfgs: return make_lbfgs(plan, placement.ranks);
    case problem::Method::LevenbergMarquardt: break;
  }
  return make_levenberg_marquardt(placement);
}

double recall(const State& state, const std::string& name, double initial) {
  return state.contains(name) ? state.at(name).item<double>() : initial;
}

void remember(State& state, const std::string& name, double value) {
  state[name] = compute::to_tensor(std::span(&value, 1));
}

}  // namespace tppinn::optimize
