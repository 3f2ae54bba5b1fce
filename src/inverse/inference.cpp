#include "tppinn/inverse/inference.hpp"

#include <ATen/ops/stack.h>
#include <ATen/ops/zeros_like.h>

#include "tppinn/expr/calculus.hpp"
#include "tppinn/optimize/damped_system.hpp"
#include "tppinn/stage/footprint.hpp"

namespace tppinn::inverse {
namespace {

// Many directions in the weights change nothing, so J'J needs some damping to be factored. More
// than it needs would hold the networks still, and understate the variance.
constexpr double least_damping = 1e-14;

/// The unknowns' corner of the inverse of J'J.
Tensor inverse_corner(const stage::RunContext& context, const loss::Gram& gram,
                      const network::Layer& unknowns, const Tensor& trained) {
  std::vector<Tensor> units;
  for (Index n = 0; n < unknowns.outputs; ++n)
    unknowns.of(units.emplace_back(at::zeros_like(trained)))[n].fill_(1);
  const Tensor damping = at::zeros_like(trained).add_(least_damping);
  return at::stack(optimize::solve_gently(context.placement, gram, damping, units))
      .narrow(1, unknowns.offset, unknowns.outputs)
      .cpu();
}

/// `slopes` is [unknowns, places]: how each place's value moves with each unknown.
Finding combine(const stage::Estimates& estimates, const Tensor& slopes) {
  const Tensor values = slopes.t().mv(compute::to_tensor(estimates.values));
  const Tensor variances =
      estimates.covariance.empty()
          ? values.mul(std::nan(""))
          : compute::to_tensor(estimates.covariance).mm(slopes).mul(slopes).sum(0);
  return {{}, {}, compute::to_vector(values), compute::to_vector(variances.abs().sqrt())};
}

}  // namespace

// With the noise's variance taken from the misfit, the covariance of a least-squares fit is that
// variance times the inverse of J'J. The networks are part of the fit, so what the data leave open
// about the fields, their initial state included, widens it.
stage::Estimates estimate_unknowns(const stage::RunContext& context, const stage::Attempt& attempt,
                                   stage::Stage& stage, const Tensor& trained) {
  const network::Model model = stage.model(trained);
  stage::Estimates estimates{model.unknown_values(), {}};
  if (estimates.values.empty() ||
      context.ranks().any(stage::footprint(context, attempt, true).bytes >
                          static_cast<double>(context.placement.memory))) {
    return estimates;
  }
  const optimize::Evaluation here = stage.normal_equations(trained);
  const Tensor corner = inverse_corner(context, here.gram, model.architecture.unknowns(), trained);
  if (!corner.isfinite().all().item<bool>()) return estimates;

  double count = 0;
  for (const problem::Observations& observed : context.problem().observations) {
    count += static_cast<double>(observed.rows.back().size());
  }
  const Tensor scales = compute::to_tensor(model.architecture.chart.unknown_scales);
  estimates.covariance = compute::to_rows(corner.mul(scales.outer(scales)).mul(here.loss / count));
  return estimates;
}

std::vector<Finding> findings(const problem::Problem& problem, const stage::Estimates& estimates,
                              const problem::Grid& grid) {
  std::vector<Finding> all;
  const auto add = [&](const std::string& name, std::optional<expr::Axis> axis, expr::Real series) {
    std::vector<expr::Real> slopes;
    slopes.reserve(problem.unknowns.size());
    for (int n = 0; n < std::ssize(problem.unknowns); ++n) {
      slopes.push_back(partial(series, expr::Symbol::unknown(n)));
    }
    const std::vector places(expr::axis_count, axis ? grid.axes[*axis] : expr::Column{0});
    all.push_back(combine(estimates, compute::to_tensor(problem::evaluate_at(slopes, places))));
    all.back().name = name;
    all.back().axis = axis;
  };
  for (int n = 0; n < std::ssize(problem.unknowns); ++n) {
    if (problem.unknowns[n].is_coefficient) continue;
    add(problem.unknowns[n].name, std::nullopt, problem.graph->variable(expr::Symbol::unknown(n)));
  }
  for (const auto& [name, axis, series] : problem.unknown_functions) add(name, axis, series);
  return all;
}

}  // namespace tppinn::inverse
