#include "reference/spectral/system.hpp"

#include <ATen/ops/linalg_eigvals.h>
#include <ATen/ops/linalg_inv_ex.h>
#include <ATen/ops/real.h>
#include <ATen/ops/zeros.h>
#include <fmt/format.h>

#include <algorithm>
#include <numbers>
#include <ranges>

#include "tppinn/expr/calculus.hpp"
#include "tppinn/reference/spectral.hpp"

namespace tppinn::reference {
namespace {

using expr::Op;
using expr::Real;
using expr::Symbol;

constexpr double high_mode = 1 << 16;  // beyond most grids

/// Multiplies out sums and constant factors, from the root down. Terms that are a constant times
/// a field go to `linear`; the others are returned.
Real take_linear_terms(Real residual, std::map<Symbol, double>& linear) {
  std::map<int, double> factors{{residual.id, 1}};
  Real rest = residual.graph->constant(0);
  for (const auto nodes = expr::subexpressions({&residual, 1});
       const Real node : std::views::reverse(nodes)) {
    const double factor = factors[node.id];
    if (factor == 0) continue;
    const Op op = node.op();
    const auto left = arity(op) == 2 ? node.left().constant() : std::nullopt;
    const auto right = arity(op) == 2 ? node.right().constant() : std::nullopt;
    if (op == Op::Variable && node.symbol().is_field()) {
      linear[node.symbol()] += factor;
    } else if (op == Op::Add || op == Op::Subtract) {
      factors[node.left().id] += factor;
      factors[node.right().id] += op == Op::Add ? factor : -factor;
    } else if (op == Op::Negate) {
      factors[node.left().id] -= factor;
    } else if (op == Op::Multiply && left) {
      factors[node.right().id] += factor * *left;
    } else if ((op == Op::Multiply || op == Op::Divide) && right) {
      factors[node.left().id] += op == Op::Multiply ? factor * *right : factor / *right;
    } else {
      rest = rest + factor * node;
    }
  }
  return rest;
}

/// Gauss-Jordan elimination on rows `[coefficients..., constant]` of expressions.
void eliminate(std::vector<std::vector<Real>>& rows) {
  for (std::size_t column = 0; column < rows.size(); ++column) {
    const auto pivot = std::find_if(rows.begin() + static_cast<Index>(column), rows.end(),
                                    [&](const auto& row) { return !row[column].is(0); });
    if (pivot == rows.end())
      throw NotApplicable("the equations do not determine every time derivative");
    std::swap(*pivot, rows[column]);
    for (const Real divisor = rows[column][column]; Real& entry : rows[column])
      entry = entry / divisor;
    for (auto& row : rows) {
      if (&row == &rows[column]) continue;
      const Real factor = row[column];
      for (std::size_t n = 0; n < row.size(); ++n) row[n] = row[n] - factor * rows[column][n];
    }
  }
}

Tensor monomial(const Tensor& wavenumbers, const expr::MultiIndex& order) {
  Tensor product = wavenumbers[0].pow(order[0]);
  for (Index axis = 1; axis < wavenumbers.size(0); ++axis) {
    if (order[axis] > 0) product.mul_(wavenumbers[axis].pow(order[axis]));
  }
  return product;
}

}  // namespace

int space_order(const Symbol& symbol) {
  return expr::total_order(symbol.order) - symbol.order[expr::T];
}

expr::Tape compile_on_grid(const std::vector<Symbol>& fields, const std::vector<Real>& outputs) {
  std::vector<Symbol> inputs;
  inputs.reserve(expr::axis_count + fields.size());
  for (const expr::Axis axis : expr::all_axes) inputs.push_back(Symbol::coordinate(axis));
  inputs.insert(inputs.end(), fields.begin(), fields.end());
  return {inputs, outputs};
}

Tensor derivative_factor(const Tensor& wavenumbers, const expr::MultiIndex& order) {
  constexpr std::array<c10::complex<double>, 4> powers_of_i{{{1, 0}, {0, 1}, {-1, 0}, {0, -1}}};
  return monomial(wavenumbers, order)
      .mul(powers_of_i[(expr::total_order(order) - order[expr::T]) % 4]);
}

SplitSystem::SplitSystem(const problem::Problem& problem)
    : problem_(&problem), state_(problem.state()) {
  if (!problem.unknowns.empty()) throw NotApplicable("the problem has unknowns");
  if (!problem.fluxes.empty()) throw NotApplicable("a derivative is taken across a jump");
  if (std::ranges::any_of(splines_in(problem.residuals()), &Real::is_trained))
    throw NotApplicable("it cannot tell when a field leaves the range of a table");
  for (const expr::Axis axis : problem.domain.space_axes()) {
    if (!problem.domain.periodic[axis])
      throw NotApplicable(fmt::format("{} is not periodic", problem.domain.names[axis]));
  }
  for (const problem::Field& field : problem.fields) {
    if (problem.time_orders[field.component] > 0) continue;
    throw NotApplicable(fmt::format("'{}' has no time derivative", field.name));
  }
  if (problem.initial.size() < state_.size())
    throw NotApplicable("an initial condition is missing");

  split(problem.residuals());
  if (std::ranges::any_of(fields_in(rest_), [&](const Symbol& s) { return is_leading(s); })) {
    split(solved_for_leading_terms());
  }
  absorb_stiff_terms();
  check_well_posed();
}

bool SplitSystem::is_leading(const Symbol& symbol) const {
  return symbol.is_field() && symbol.order[expr::T] == problem_->time_orders[symbol.index];
}

int SplitSystem::position(const Symbol& symbol) const {
  const auto found =
      std::ranges::find(state_, Symbol::field(symbol.index, along(expr::T, symbol.order[expr::T])));
  if (found == state_.end())
    throw NotApplicable(fmt::format("it does not keep {}", problem_->name_of(symbol)));
  return static_cast<int>(found - state_.begin());
}

void SplitSystem::split(const std::vector<Real>& residuals) {
  linear_.assign(residuals.size(), {});
  rest_.clear();
  for (std::size_t e = 0; e < residuals.size(); ++e)
    rest_.push_back(take_linear_terms(residuals[e], linear_[e]));
}

// For equations such as (2 + cos(x)) u_t = u_xx.
std::vector<Real> SplitSystem::solved_for_leading_terms() const {
  expr::Graph& graph = *problem_->graph;
  const auto leading = [&](int c) {
    return Symbol::field(c, expr::along(expr::T, problem_->time_orders[c]));
  };
  std::vector<std::vector<Real>> rows;
  for (const Real residual : problem_->residuals()) {
    auto& row = rows.emplace_back();
    for (int c = 0; c < problem_->components(); ++c) row.push_back(partial(residual, leading(c)));
    row.push_back(substitute(residual, [&](const Symbol& s) {
      return s.is_field() && s == leading(s.index) ? std::optional(graph.constant(0))
                                                   : std::nullopt;
    }));
    for (const Symbol& symbol : fields_in(row)) {
      if (!is_leading(symbol)) continue;
      throw NotApplicable(
          fmt::format("the equations cannot be solved for {} mode by mode or point by point",
                      problem_->name_of(symbol)));
    }
  }
  eliminate(rows);
  std::vector<Real> solved;
  solved.reserve(rows.size());
  for (int c = 0; c < problem_->components(); ++c)
    solved.push_back(graph.variable(leading(c)) + rows[c].back());
  return solved;
}

// A highest derivative with a varying coefficient would limit an explicit step. The middle of
// that coefficient's range goes to the linear part, and the smaller remainder stays explicit.
void SplitSystem::absorb_stiff_terms() {
  const auto points = problem::Grid::cell_middles(problem_->domain.box, 4096).points();
  for (std::size_t e = 0; e < rest_.size(); ++e) {
    int highest = 2;
    for (const auto& [symbol, coefficient] : linear_[e])
      highest = std::max(highest, space_order(symbol));
    for (const Symbol& symbol : expr::fields_in({&rest_[e], 1})) {
      if (space_order(symbol) < highest) continue;
      const Real slope = partial(rest_[e], symbol);
      const auto [least, most] = std::ranges::minmax(
          problem::evaluate_at(problem_->on_initial_data({&slope, 1}), points).front());
      const double middle = (least + most) / 2;
      if (!std::isfinite(middle) || least * most < 0) continue;
      linear_[e][symbol] += middle;
      rest_[e] = rest_[e] - middle * problem_->graph->variable(symbol);
    }
  }
}

std::vector<Tensor> SplitSystem::signature(const Tensor& wavenumbers) const {
  std::vector<Tensor> rows;
  for (const auto& terms : linear_) {
    // Terms add up unless one is real and the other imaginary, or they go to different entries.
    std::map<std::array<int, 3>, Tensor> sums;
    for (const auto& [symbol, coefficient] : terms) {
      const int order = space_order(symbol);
      if (order == 0) continue;
      const Tensor term =
          monomial(wavenumbers, symbol.order).mul_(order % 4 < 2 ? coefficient : -coefficient);
      Tensor& sum = sums[{symbol.index, symbol.order[expr::T], order % 2}];
      sum = sum.defined() ? sum.add_(term) : term;
    }
    for (const auto& entry : sums) rows.push_back(entry.second);
  }
  for (const Symbol& symbol : fields_in(rest_)) {
    if (space_order(symbol) > 0) rows.push_back(monomial(wavenumbers, symbol.order));
  }
  return rows;
}

SplitSystem::Matrices SplitSystem::matrices(const Tensor& wavenumbers) const {
  const Index modes = wavenumbers.size(1);
  const Index size = std::ssize(state_);
  const Index count = std::ssize(linear_);
  const auto zeros = [&](Index rows, Index columns) {
    return at::zeros({modes, rows, columns}, at::kComplexDouble);
  };
  const auto entry = [](const Tensor& matrix, Index row, Index column) {
    return matrix.select(1, row).select(1, column);
  };

  // mass * leading + stiffness * state + rest = 0
  const Tensor mass = zeros(count, count);
  const Tensor stiffness = zeros(count, size);
  for (Index e = 0; e < count; ++e) {
    for (const auto& [symbol, coefficient] : linear_[e]) {
      (is_leading(symbol) ? entry(mass, e, symbol.index) : entry(stiffness, e, position(symbol)))
          .add_(derivative_factor(wavenumbers, symbol.order), coefficient);
    }
  }
  const auto [inverse, info] = at::linalg_inv_ex(mass);
  if (info.any().item<bool>()) throw NotApplicable(singular_mode);

  Matrices result{zeros(size, size), zeros(size, count)};
  for (Index row = 0; row < size; ++row) {
    Symbol rate = state_[row];
    ++rate.order[expr::T];
    if (is_leading(rate)) {
      result.forcing.select(1, row).sub_(inverse.select(1, rate.index));
    } else {
      entry(result.linear, row, position(rate)).fill_(1);
    }
  }
  result.linear.add_(result.forcing.bmm(stiffness));
  return result;
}

std::pair<double, double> SplitSystem::growth_rates(double mode) const {
  // Along each axis, and along all at once.
  std::vector waves(expr::T, std::vector<double>(expr::T + 1));
  for (const expr::Axis axis : problem_->domain.space_axes()) {
    waves[axis][axis] = waves[axis].back() =
        2 * std::numbers::pi * mode / problem_->domain.box[axis].length();
  }
  const Tensor rates = at::linalg_eigvals(matrices(compute::to_tensor(waves)).linear);
  const double rounding = 1e-7 * rates.abs().max().item<double>();
  return {at::real(rates).min().item<double>() + rounding,
          at::real(rates).max().item<double>() - rounding};
}

bool SplitSystem::is_dispersive() const {
  return growth_rates(high_mode).first >= 0 &&
         std::ranges::all_of(fields_in(rest_),
                             [](const Symbol& symbol) { return space_order(symbol) == 0; });
}

// Ill-posed: the fastest growth rate keeps rising with the wavenumber.
void SplitSystem::check_well_posed() const {
  const double growth = growth_rates(high_mode).second;
  if (growth * problem_->domain.time().length() > 10 &&
      growth > 1.5 * growth_rates(high_mode / 4).second) {
    throw IllPosed("the problem is ill-posed: the shorter a wave is, the faster it grows");
  }
}

}  // namespace tppinn::reference
