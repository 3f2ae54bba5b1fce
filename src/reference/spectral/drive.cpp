#include "reference/spectral/drive.hpp"

#include <ATen/ops/linalg_eigvals.h>
#include <ATen/ops/zeros.h>

#include <algorithm>

#include "tppinn/expr/calculus.hpp"
#include "tppinn/problem/grid.hpp"
#include "tppinn/problem/scales.hpp"

namespace tppinn::reference {
namespace {

using compute::Index;
using expr::Real;
using expr::Symbol;

// A million samples in all take some hundredths of a second.
constexpr Index places_sampled = 256;
constexpr double times_sampled = 4096;
constexpr Index least_times_in_span = 4;

double spectral_radius(const Tensor& matrix) {
  return at::linalg_eigvals(matrix).abs().max().item<double>();
}

bool varies_in_time(Real expression) {
  return std::ranges::count(expr::symbols_in({&expression, 1}), Symbol::coordinate(expr::T)) > 0;
}

/// Of the initial data's features, as [3, 1].
Tensor typical_wavenumber(const problem::Problem& problem) {
  const problem::Scales scales(problem);
  std::vector<expr::Column> wavenumber(expr::T, {0.0});
  for (const expr::Axis axis : problem.domain.space_axes())
    wavenumber[axis] = {1 / scales.length(axis)};
  return compute::to_tensor(wavenumber);
}

}  // namespace

Drive::Drive(const problem::Problem& problem, const SplitSystem& system)
    : horizon_(problem.domain.time().length()) {
  if (std::ranges::none_of(system.rest(), varies_in_time)) return;
  const Tensor wavenumber = typical_wavenumber(problem);
  const std::vector<Symbol> fields = fields_in(system.rest());
  std::vector<Real> slopes;
  for (Index equation = 0; equation < std::ssize(system.rest()); ++equation) {
    for (const Symbol& field : fields) {
      const Real slope = partial(system.rest()[equation], field);
      if (!varies_in_time(slope)) continue;
      slopes.push_back(slope);
      entries_.push_back({equation, system.position(field),
                          derivative_factor(wavenumber, field.order).abs().item<double>()});
    }
  }
  if (slopes.empty()) return;
  slopes_ = compile_on_grid(fields, slopes);

  auto start = problem.domain.box;
  start[expr::T].upper = start[expr::T].lower;
  inputs_ = problem::Grid::cell_middles(start, places_sampled).points();
  std::vector<Real> variables;
  variables.reserve(fields.size());
  for (const Symbol& field : fields) variables.push_back(problem.graph->variable(field));
  std::ranges::move(problem::evaluate_at(problem.on_initial_data(variables), inputs_),
                    std::back_inserter(inputs_));

  const auto [linear, forcing] = system.matrices(wavenumber);
  linear_ = linear[0].abs();
  forcing_ = forcing[0].abs();
}

double Drive::rate(const problem::Interval& times) const {
  if (!slopes_) return 0;
  const Index count =
      std::max<Index>(std::llround(times_sampled * times.length() / horizon_), least_times_in_span);
  const double half = times.length() / static_cast<double>(2 * count);
  std::vector<expr::Column> inputs = inputs_;
  std::vector<double> largest(entries_.size(), 0);
  for (const double time : problem::evenly_spaced(times, count, true)) {
    std::ranges::fill(inputs[expr::T], time + half);
    const std::vector<expr::Column> slopes = slopes_->evaluate(inputs);
    for (std::size_t n = 0; n < slopes.size(); ++n) {
      for (const double slope : slopes[n]) {
        if (std::isfinite(slope)) largest[n] = std::max(largest[n], std::abs(slope));
      }
    }
  }
  const Tensor jacobian = at::zeros({forcing_.size(1), forcing_.size(0)}, at::kDouble);
  for (std::size_t n = 0; n < entries_.size(); ++n)
    jacobian[entries_[n].equation][entries_[n].column].add_(largest[n] * entries_[n].factor);
  return spectral_radius(linear_.addmm(forcing_, jacobian)) - spectral_radius(linear_);
}

}  // namespace tppinn::reference
