#include "optimize/optimizers.hpp"

namespace tppinn::optimize {

std::unique_ptr<Optimizer> Optimizer::create(const problem::OptimizerPlan& plan,
                                             const comm::Placement& placement) {
  switch (plan.method) {
    case problem::Method::Adam: return make_adam(plan);
    case problem::Method::Lbfgs: return make_lbfgs(plan, placement.ranks);
    case problem::Method::Soap: return make_soap(plan, placement.ranks);
    case problem::Method::LevenbergMarquardt: break;
  }
  return make_levenberg_marquardt(placement);
}

State gathered(const State& state, const comm::Communicator& ranks) {
  State whole;
  for (const auto& [name, held] : state) {
    if (name.starts_with(partial)) {
      ranks.sum(whole[name.substr(partial.size())] = held.to(at::kDouble, false, /*copy=*/true));
    } else {
      whole[name] = held;
    }
  }
  return whole;
}

double recall(const State& state, const std::string& name, double initial) {
  return state.contains(name) ? state.at(name).item<double>() : initial;
}

void remember(State& state, const std::string& name, double value) {
  state[name] = compute::to_tensor(std::span(&value, 1));
}

}  // namespace tppinn::optimize
