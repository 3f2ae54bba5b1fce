#include "tppinn/march/drift.hpp"

#include <ATen/ops/zeros_like.h>

#include "tppinn/network/polynomials.hpp"
#include "tppinn/optimize/damped_system.hpp"

namespace tppinn::march {
namespace {

// The polynomials move freely, and the neurons not at all.
constexpr double light_damping = 1e-10;
constexpr double heavy_damping = 1e10;

}  // namespace

std::optional<Drift> carry_drift(const Setting& setting, Stage& stage, const Tensor& trained,
                                 const std::optional<network::Model>& before,
                                 double size_of_fields) {
  stage.resample(trained, -2);
  const optimize::Evaluation here = stage.normal_equations(trained);
  const Tensor gradient = before ? here.gradient.add(stage.pull_of(*before)) : here.gradient;
  const network::Architecture& architecture = stage.design().architecture;
  const Tensor damping = at::zeros_like(trained).add_(heavy_damping);
  network::coefficients(architecture, damping).fill_(light_damping);
  const Tensor step =
      optimize::solve_gently(setting.placement, here.gram, damping, {gradient.mul(-0.5)}).front();
  if (!step.isfinite().all().item<bool>()) return std::nullopt;

  Drift drift{{architecture, at::zeros_like(stage.model(trained).parameters)}, 0};
  network::coefficients(architecture, drift.model.parameters)
      .copy_(network::coefficients(architecture, step));
  drift.size = setting.ranks().agree(network::size_of_polynomials(drift.model) / size_of_fields);
  // Beyond the size of the fields it only has to stay finite.
  constexpr double largest = 1e12;
  if (drift.size > largest) drift.model.parameters.mul_(largest / drift.size);
  return drift;
}

}  // namespace tppinn::march
