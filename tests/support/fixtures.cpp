#include "support/fixtures.hpp"

#include "tppinn/compute/random.hpp"
#include "tppinn/optimize/damped_system.hpp"

namespace tppinn::test {

comm::Placement alone(const compute::Device& device) {
  return {.ranks = comm::Communicator::self(), .device = device, .memory = device.memory()};
}

comm::Placement everyone(const compute::Device& device) {
  return {.ranks = comm::Communicator::world(), .device = device, .memory = device.memory()};
}

problem::Config shipped(const std::string& name, const std::vector<std::string>& overrides) {
  return problem::read_config(std::string(TPPINN_CONFIGS) + "/" + name + ".toml", overrides);
}

problem::Config written(const std::string& text, const std::vector<std::string>& overrides) {
  return problem::parse_config(text, "test.toml", overrides);
}

FirstStage::FirstStage(problem::Config config, comm::Placement placement)
    : context(std::move(config), std::move(placement)),
      stage(context, adapt::plan_attempt(context, {}, 1, context.domain().time().lower),
            std::nullopt),
      trained(stage.first_trained(std::nullopt)) {
  trained = trained.add(noise(trained.sizes(), 1).to(trained.device()), 0.02);
}

double mismatch(const Tensor& actual, const Tensor& expected) {
  return actual.cpu().sub(expected.cpu()).abs().max().item<double>() /
         expected.abs().max().item<double>();
}

Tensor damped_step(FirstStage& first) {
  const auto here = first.stage.normal_equations(first.trained);
  const Tensor damping = first.trained.mul(0).add(here.loss);
  return optimize::solve_gently(first.context.placement, here.gram, damping, {here.gradient})
      .front();
}

Tensor noise(at::IntArrayRef shape, std::uint64_t key) {
  std::vector<double> values(c10::multiply_integers(shape));
  for (std::size_t n = 0; n < values.size(); ++n) values[n] = compute::normal(key, n);
  return compute::to_tensor(values).view(shape);
}

}  // namespace tppinn::test
