#include "tppinn/inverse/inference.hpp"

#include <ATen/ops/linalg_eigh.h>
#include <ATen/ops/linalg_solve_ex.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/zeros.h>
#include <ATen/ops/zeros_like.h>

#include "inverse/misfit.hpp"
#include "tppinn/expr/calculus.hpp"
#include "tppinn/optimize/damped_system.hpp"
#include "tppinn/stage/footprint.hpp"

namespace tppinn::inverse {
namespace {

// Many directions in the weights change nothing, so J'J needs some damping to be factored. More
// than it needs would hold the networks still, and understate the variance.
constexpr double least_damping = 1e-14;
// Of an unknown's scale: the step of a central difference, which may move no weight by more.
constexpr double difference_step = 1e-4;
// An equation whose terms have all shrunk to this much of what the guesses gave them is gone.
constexpr double collapse = 1e-2;
// The data leave a change of the unknowns open if it moves them by less than the tolerance; or if
// its parts' effects cancel to this much, and its standard error is this much of their units.
constexpr double cancelling = 0.03;
constexpr double loose = 0.1;

/// [free unknowns, weights]: how the best fit's weights move when one unknown is moved by its
/// scale, and the others are held.
Tensor responses(const stage::RunContext& context, const loss::Gram& gram,
                 const network::Layer& unknowns, const Tensor& free, const Tensor& trained) {
  std::vector<Tensor> units;
  for (const double n : compute::to_vector(free.to(at::kDouble)))
    unknowns.of(units.emplace_back(at::zeros_like(trained)))[std::llround(n)].fill_(1);
  const Tensor damping = at::zeros_like(trained).add_(least_damping);
  const Tensor rows =
      at::stack(optimize::solve_gently(context.placement, gram, damping, units)).cpu();
  const Tensor corner = rows.index_select(1, free.add(unknowns.offset));
  return std::get<0>(at::linalg_solve_ex(corner, rows));
}

bool has_collapsed(const stage::RunContext& context, const std::vector<double>& values) {
  problem::Problem problem = context.problem();
  const auto points = problem::Grid::cell_middles(problem.domain.box, 256).points();
  problem::Problem fitted = problem;
  for (std::size_t n = 0; n < values.size(); ++n) {
    fitted.unknowns[n].guess = values[n];
    // A guess of zero says nothing of how large its term could be.
    if (problem.unknowns[n].guess == 0) problem.unknowns[n].guess = context.scales.unknowns()[n];
  }
  return std::ranges::any_of(problem.residuals(), [&](expr::Real residual) {
    return std::ranges::all_of(expr::fields_in({&residual, 1}), [&](const expr::Symbol& symbol) {
      const expr::Real slope = partial(residual, symbol);
      const auto size_in = [&](const problem::Problem& posed) {
        const Tensor slopes =
            compute::to_tensor(problem::evaluate_at(posed.on_initial_data({&slope, 1}), points));
        return slopes.norm().item<double>();
      };
      return expr::involves({&slope, 1}, expr::Symbol::Kind::Unknown) &&
             size_in(fitted) < collapse * size_in(problem);
    });
  });
}

/// `slopes` is [unknowns, places...]: how each place's value moves with each unknown.
std::pair<Tensor, Tensor> combine(const stage::Estimates& estimates, const Tensor& slopes) {
  const Tensor flat = slopes.view({slopes.size(0), -1});
  const Tensor values = flat.t().mv(compute::to_tensor(estimates.values));
  const Tensor variances = estimates.covariance.empty()
                               ? values.mul(std::nan(""))
                               : compute::to_tensor(estimates.covariance).mm(flat).mul(flat).sum(0);
  return {values.view(slopes.sizes().slice(1)),
          variances.abs().sqrt().view(slopes.sizes().slice(1))};
}

}  // namespace

// With D how the observed quantities follow the unknowns along solutions of the equations, the
// data's information is F = D'D. The fields are part of the fit, so what the data leave open about
// them, their initial state included, narrows it. J'J's own corner would not do: it also counts the
// discretisation's residual, which tells apart unknowns that no data can.
stage::Estimates estimate_unknowns(const stage::RunContext& context, const stage::Attempt& attempt,
                                   stage::Stage& stage, const Tensor& trained) {
  const network::Model model = stage.model(trained);
  stage::Estimates estimates{model.unknown_values(), {}};
  if (!context.problem().is_inverse()) return estimates;
  const Misfit misfit(context, model);
  std::tie(estimates.misfit, estimates.systematic) = misfit.sizes();
  if (estimates.values.empty()) return estimates;
  estimates.has_collapsed = has_collapsed(context, estimates.values);
  const Tensor all_scales = compute::to_tensor(model.architecture.chart.unknown_scales);
  const Tensor free = all_scales.nonzero().flatten();
  if (free.numel() == 0 || context.ranks().any(stage::footprint(context, attempt, true).bytes >
                                               static_cast<double>(context.placement.memory))) {
    return estimates;
  }
  const optimize::Evaluation here = stage.normal_equations(trained);
  const Tensor moves = responses(context, here.gram, model.architecture.unknowns(), free, trained);
  if (!moves.isfinite().all().item<bool>()) return estimates;

  // From here on, an unknown's unit is its value, or its scale if that is more.
  const Tensor scales = all_scales.index_select(0, free);
  const Tensor units =
      compute::to_tensor(estimates.values).index_select(0, free).abs().maximum(scales);
  std::vector<Tensor> slopes;
  for (const Tensor& move : moves.mul(units.div(scales).unsqueeze(1)).unbind()) {
    const double step = difference_step / move.abs().max().item<double>();
    const auto at = [&](double length) {
      return misfit.residuals_of(stage.model(trained.add(move.to(trained.options()), length)));
    };
    slopes.push_back(at(step).sub_(at(-step)).div_(2 * step));
  }
  const Tensor effects = at::stack(slopes);
  if (!effects.isfinite().all().item<bool>()) return estimates;
  const auto [strengths, directions] = at::linalg_eigh(effects.mm(effects.t()));
  const Tensor changes = at::zeros({all_scales.numel(), free.numel()}, at::kDouble)
                             .index_copy_(0, free, directions.mul(units.unsqueeze(1)));
  // What the equations leave unmet moves the unknowns as noise would.
  const double unmet = (here.loss - here.terms[static_cast<int>(loss::Term::Observations)]) /
                       attempt.inference.data_weight;
  const Tensor gains = directions.t().mm(effects).div_(strengths.clamp_min(1e-30).unsqueeze(1));
  const Tensor scatter = gains.mul(misfit.variances(unmet)).mm(gains.t());
  estimates.covariance = compute::to_rows(changes.mm(scatter).mm(changes.t()));

  const Tensor apart = directions.square().t().mv(effects.square().sum(1));
  const Tensor is_open = strengths.lt(std::pow(context.tolerance(), 2))
                             .logical_or(strengths.lt(apart.mul(cancelling * cancelling))
                                             .logical_and(scatter.diagonal().gt(loose * loose)));
  estimates.undetermined =
      compute::to_rows(changes.t().index_select(0, is_open.nonzero().flatten()));
  return estimates;
}

std::vector<Finding> findings(const problem::Problem& problem, const stage::Estimates& estimates,
                              const problem::Grid& grid) {
  std::vector<Finding> all;
  const auto add = [&](const std::string& name, std::vector<expr::Axis> axes, expr::Real series) {
    std::vector<expr::Real> slopes;
    slopes.reserve(problem.unknowns.size());
    for (int n = 0; n < std::ssize(problem.unknowns); ++n) {
      slopes.push_back(partial(series, expr::Symbol::unknown(n)));
    }
    std::ranges::sort(axes, std::greater());
    problem::Grid places;
    places.axes.fill({0});
    std::vector shape{std::ssize(slopes)};
    for (const expr::Axis axis : axes)
      shape.push_back(std::ssize(places.axes[axis] = grid.axes[axis]));
    const auto [values, errors] = combine(
        estimates, compute::to_tensor(problem::evaluate_at(slopes, places.points())).view(shape));
    all.push_back({name, axes, values, errors});
  };
  for (int n = 0; n < std::ssize(problem.unknowns); ++n) {
    if (problem.unknowns[n].is_coefficient) continue;
    add(problem.unknowns[n].name, {}, problem.graph->variable(expr::Symbol::unknown(n)));
  }
  for (const auto& [name, axes, series] : problem.unknown_functions) add(name, axes, series);
  return all;
}

}  // namespace tppinn::inverse
