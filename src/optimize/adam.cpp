// Adam (Kingma and Ba, 2015), with a learning rate that decays smoothly.
#include <ATen/ops/addcdiv.h>
#include <ATen/ops/sqrt.h>
#include <ATen/ops/zeros_like.h>

#include <utility>

#include "optimize/optimizers.hpp"

namespace tppinn::optimize {
namespace {

constexpr double adam_mean_memory = 0.9;
constexpr double adam_square_memory = 0.999;
constexpr double adam_epsilon = 1e-8;

class Adam : public Optimizer {
 public:
  explicit Adam(const problem::OptimizerPlan& plan) : plan_(plan) {}

  Step step(Objective& objective, Tensor& parameters, State& state) override {
    Evaluation here = objective.gradient(parameters);
    const auto moment = [&](const char* name) {
      return state[name] = state.contains(name) ? state[name].to(parameters.device())
                                                : at::zeros_like(parameters);
    };
    const Tensor mean = moment("mean").lerp_(here.gradient, 1 - adam_mean_memory);
    const Tensor square = moment("square").mul_(adam_square_memory);
    square.addcmul_(here.gradient, here.gradient, 1 - adam_square_memory);

    const double steps = recall(state, "steps", 0);
    remember(state, "steps", steps + 1);
    const double rate = plan_.learning_rate * std::pow(plan_.decay_rate, steps / plan_.decay_steps);
    const double mean_bias = 1 - std::pow(adam_mean_memory, steps + 1);
    const double root_bias = std::sqrt(1 - std::pow(adam_square_memory, steps + 1));
    // The gradient is no longer needed, so the new parameters take its place.
    Tensor next = std::exchange(here.gradient, {});
    at::sqrt_out(next, square).add_(adam_epsilon * root_bias);
    parameters = at::addcdiv_out(next, parameters, mean, next, -rate * root_bias / mean_bias);
    return {here};
  }

 private:
  problem::OptimizerPlan plan_;
};

}  // namespace

std::unique_ptr<Optimizer> make_adam(const problem::OptimizerPlan& plan) {
  return std::make_unique<Adam>(plan);
}

}  // namespace tppinn::optimize
