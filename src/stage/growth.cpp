#include "tppinn/stage/growth.hpp"

#include <ATen/ops/linalg_eigvals.h>
#include <ATen/ops/linalg_pinv.h>
#include <ATen/ops/real.h>

#include "tppinn/expr/calculus.hpp"
#include "tppinn/network/evaluate.hpp"

namespace tppinn::stage {
namespace {

constexpr compute::Index growth_probes = 32;

}  // namespace

double growth_rate(const RunContext& context, const network::Model& model) {
  const problem::Problem& problem = context.problem();
  const std::vector<expr::Real> residuals = problem.residuals();
  std::vector<expr::Real> slopes;
  for (const bool is_leading : {true, false}) {
    for (const expr::Real residual : residuals) {
      for (int c = 0; c < problem.components(); ++c) {
        const int order = problem.time_orders[c];
        const auto symbol = expr::Symbol::field(c, along(expr::T, is_leading ? order : 0));
        slopes.push_back(order > 0 ? partial(residual, symbol) : problem.graph->constant(0));
      }
    }
  }
  const auto is_zero = [](expr::Real slope) { return slope.is(0); };
  if (std::ranges::all_of(std::span(slopes).subspan(slopes.size() / 2), is_zero)) return 0;

  network::Box box = model.architecture.chart.box;
  const compute::Interval time = std::exchange(box[expr::T], {});
  problem::Grid grid = problem::Grid::cell_middles(box, growth_probes);
  grid.axes[expr::T] = {time.middle(), std::lerp(time.lower, time.upper, 0.99)};
  const Tensor matrices =
      network::evaluate(context.device(), model, slopes, compute::to_tensor(grid.points()))
          .nan_to_num(0, 0, 0)
          .view({2, problem.components(), problem.components(), -1})
          .movedim(3, 1)
          .mul(compute::to_tensor(context.scales.amplitudes()));
  const Tensor inertia = matrices[0].mean(0);
  const Tensor units = inertia.abs().amax(1, true).reciprocal_().nan_to_num_(0, 0);
  const Tensor rates = at::linalg_pinv(inertia.mul(units)).matmul(matrices[1].mul(units)).neg_();
  const Tensor roots = at::linalg_eigvals(rates.nan_to_num_(0, 0, 0))
                           .pow_(1.0 / std::ranges::max(problem.time_orders));
  return std::max(0.0, at::real(roots).max().item<double>());
}

}  // namespace tppinn::stage
