#include "tppinn/stage/propagated_error.hpp"

#include <ATen/ops/zeros_like.h>

#include "tppinn/network/polynomials.hpp"
#include "tppinn/optimize/damped_system.hpp"

namespace tppinn::stage {
namespace {

// The polynomials move freely, and the neurons not at all.
constexpr double light_damping = 1e-10;
constexpr double heavy_damping = 1e10;

}  // namespace

Tensor propagate_error(const RunContext& context, Stage& stage, const Tensor& trained,
                       const std::optional<network::Model>& before) {
  stage.resample(trained, -2);
  const optimize::Evaluation here = stage.normal_equations(trained);
  const Tensor gradient = before ? here.gradient.add(stage.pull_of(*before)) : here.gradient;
  const network::Architecture& architecture = stage.design().architecture;
  const Tensor damping = at::zeros_like(trained).add_(heavy_damping);
  network::coefficients(architecture, damping).fill_(light_damping);
  const Tensor step =
      optimize::solve_gently(context.placement, here.gram, damping, {gradient.mul(-0.5)}).front();
  Tensor drift = at::zeros_like(stage.model(trained).parameters);
  network::coefficients(architecture, drift).copy_(network::coefficients(architecture, step));
  return drift;
}

}  // namespace tppinn::stage
