#include "reference/spectral/descent.hpp"

#include <ATen/ops/arange.h>
#include <ATen/ops/real.h>
#include <ATen/ops/stack.h>
#include <fmt/ranges.h>

#include "reference/spectral/run.hpp"
#include "tppinn/expr/calculus.hpp"
#include "tppinn/problem/grid.hpp"

namespace tppinn::reference {
namespace {

using expr::Real;
using expr::Symbol;

constexpr int most_steps = 20000;
constexpr double step_length = 0.6;
constexpr double momentum = 0.8;
constexpr double converged = 1e-11;  // a step's relative change

/// The tape's outputs. The slope's derivatives by each symbol follow them.
enum Output : std::uint8_t { Slope, Flow, FirstPartial };

/// A part of the equation at the start, for a real field that does not move.
Real at_rest(const problem::Problem& problem, Real part) {
  return substitute(part, [&](const Symbol& symbol) -> std::optional<Real> {
    if (symbol == Symbol::coordinate(expr::T))
      return problem.graph->constant(problem.domain.time().lower);
    const bool vanishes = symbol.is_field() && (symbol.index == 1 || symbol.order[expr::T] > 0);
    return vanishes ? std::optional(problem.graph->constant(0)) : std::nullopt;
  });
}

Real odd_derivative_terms(Real expression) {
  return expression - substitute(expression, [&](const Symbol& symbol) {
           const bool is_odd = symbol.is_field() && space_order(symbol) % 2 == 1;
           return is_odd ? std::optional(expression.graph->constant(0)) : std::nullopt;
         });
}

expr::Tape compile(const Hamiltonian& hamiltonian, const std::vector<Symbol>& symbols) {
  std::vector outputs{hamiltonian.real_part, hamiltonian.flow};
  for (const Symbol& symbol : symbols) outputs.push_back(partial(hamiltonian.real_part, symbol));
  return compile_on_grid(symbols, outputs);
}

}  // namespace

Hamiltonian::Hamiltonian(const problem::Problem& problem) {
  const std::vector<Real> parts = problem.residuals();
  if (problem.fields.size() != 1 || !problem.fields.front().is_complex || parts.size() != 2 ||
      problem.time_orders.front() != 1 || !problem.unknowns.empty()) {
    throw NotApplicable("it needs one complex field, of first order in time, and no unknowns");
  }
  const auto moves_phase = [&](int n) {
    return !partial(parts[n], Symbol::field(1, along(expr::T, 1))).is(0);
  };
  if (!moves_phase(0) && !moves_phase(1))
    throw NotApplicable("the equation is not of the form i psi_t = H(psi)");
  const int main = moves_phase(0) ? 0 : 1;
  real_part = at_rest(problem, parts[main]);
  flow = odd_derivative_terms(at_rest(problem, parts[1 - main]));
  if (expr::fields_in({&real_part, 1}).empty())
    throw NotApplicable("the equation has no kinetic term");
}

Descent::Descent(const problem::Domain& domain, const Hamiltonian& hamiltonian, Index points,
                 const Parities& parities, double norm)
    : domain_(domain),
      norm_(norm),
      points_(grid_points(domain, points)),
      images_(domain, points_, parities),
      fourier_(images_.domain(), images_.points(), comm::Communicator::self(), at::kCPU),
      symbols_(expr::fields_in(std::vector{hamiltonian.real_part, hamiltonian.flow})),
      tape_(compile(hamiltonian, symbols_)),
      places_(compute::to_rows(images_.of_coefficient(fourier_.coordinates()))),
      cell_(1 / static_cast<double>(places_.front().size())) {
  places_.resize(expr::axis_count, expr::Column(places_.front().size(), 0.0));
  for (const expr::Axis axis : domain.space_axes()) cell_ *= domain.box[axis].length();
  for (const Symbol& symbol : symbols_) {
    factors_.push_back(
        derivative_factor(fourier_.wavenumbers(), symbol.order).mul(fourier_.normalization()));
  }
}

Tensor Descent::bump() const {
  Tensor distance = fourier_.coordinates()[0].mul(0).unsqueeze(0);
  const Tensor trap = linearise(distance).potential.flatten();
  const bool is_flat = trap.max().item<double>() == trap.min().item<double>();
  for (const expr::Axis axis : domain_.space_axes()) {
    const Tensor along = compute::to_tensor(places_[axis]);
    const double centre = is_flat ? domain_.box[axis].middle()
                                  : along.masked_select(trap.eq(trap.min())).mean().item<double>();
    distance = distance.add(along.sub(centre).mul(16 / domain_.box[axis].length()).square());
  }
  return constrained(distance.neg().exp());
}

Tensor Descent::start_from(const expr::Table& table) const {
  expr::Column values;
  for (std::size_t n = 0; n < places_[0].size(); ++n)
    values.push_back(table.at({places_[0][n], places_[1][n], 0}));
  return constrained(compute::to_tensor(values).unsqueeze(0));
}

Tensor Descent::relax(Tensor state) const {
  Tensor before = state;
  for (int step = 0; step < most_steps; ++step) {
    const Linearised here = linearise(state);
    const double mu = here.slope.mul(state).sum().item<double>() * cell_ / norm_;
    const Tensor excess = here.potential.sub(mu);
    const Tensor typical = excess.abs().mul(state.square()).sum().mul(cell_ / norm_);
    const Tensor shift = typical.add(here.kinetic.masked_select(here.kinetic.gt(0)).min());
    const Tensor damping = excess.abs().div(shift).add(1).rsqrt();
    const auto precondition = [&](const Tensor& values) {
      return filtered(values.mul(damping), here.kinetic.add(shift).reciprocal()).mul(damping);
    };
    // Along the sphere of this norm, in the preconditioner's metric.
    const Tensor downhill = precondition(here.slope);
    const Tensor outward = precondition(state);
    const Tensor move =
        downhill.sub(outward.mul(downhill.mul(state).sum().div(outward.mul(state).sum())));
    const double change = move.norm().div(state.norm()).item<double>();
    if (change < converged) return state;
    if (!std::isfinite(change)) break;
    const Tensor next = state.sub(move, step_length).add(state.sub(before), momentum);
    before = std::exchange(state, constrained(next));
  }
  throw NotApplicable("imaginary time does not settle");
}

double Descent::roughness(const Tensor& state) const {
  const Tensor size = fourier_.wavenumbers().abs().amax(0);
  const Tensor modes = fourier_.forward(state);
  return modes.mul(size.gt(size.max().div(2))).norm().div(modes.norm()).item<double>();
}

double Descent::level_at_ends(const Tensor& state, expr::Axis axis) const {
  const Tensor sizes = state.abs().view({images_.points()[1], images_.points()[0]});
  return sizes.select(-1 - axis, 0).max().div(sizes.max()).item<double>();
}

double Descent::flow(const Tensor& state) const {
  const Linearised here = linearise(state);
  // The longest wave's energy stands in for that of a state that has none.
  const Tensor least = here.kinetic.masked_select(here.kinetic.gt(0)).min();
  return here.flow.norm().div(filtered(state, here.kinetic.add(least)).norm()).item<double>();
}

expr::Table Descent::tabulate(const Tensor& state) const {
  // At a wall the table's polynomials are one-sided, and need closer nodes to be as accurate.
  const auto refinement = [&](expr::Axis axis) { return domain_.periodic[axis] ? 1 : 2; };
  std::array<Index, 2> points = images_.points();
  for (const expr::Axis axis : domain_.space_axes()) points[axis] *= refinement(axis);
  Tensor values = fourier_.sample(fourier_.forward(state).mul(fourier_.normalization()), points);

  expr::Table table;
  for (const expr::Axis axis : domain_.space_axes()) {
    const bool is_periodic = domain_.periodic[axis];
    const Index count = (points_[axis] * refinement(axis)) + (is_periodic ? 0 : 1);
    values = values.index_select(-1 - axis, at::arange(count).remainder(points[axis]));
    table.axes[axis] = expr::Nodes{problem::evenly_spaced(domain_.box[axis], count, is_periodic),
                                   is_periodic ? domain_.box[axis].length() : 0};
  }
  table.values = compute::to_vector(values.flatten());
  return table;
}

Descent::Linearised Descent::linearise(const Tensor& state) const {
  std::vector<expr::Column> inputs = places_;
  std::ranges::move(
      compute::to_rows(fourier_.inverse(at::stack(factors_).mul(fourier_.forward(state)))),
      std::back_inserter(inputs));
  const Tensor outputs = compute::to_tensor(tape_.evaluate(inputs));
  require_finite(outputs);
  // The equation holds within the box. An image has the other sign of each odd derivative.
  const Tensor partials = images_.of_coefficient(outputs.slice(0, FirstPartial));
  Linearised result{images_.of_field(outputs.narrow(0, Slope, 1)),
                    images_.of_coefficient(outputs.narrow(0, Flow, 1)), state.mul(0),
                    fourier_.wavenumbers()[0].mul(0)};
  for (Index n = 0; n < std::ssize(symbols_); ++n) {
    if (symbols_[n].order == expr::MultiIndex{}) {
      result.potential.add_(partials[n]);
    } else {
      result.kinetic.add_(at::real(derivative_factor(fourier_.wavenumbers(), symbols_[n].order))
                              .mul(partials[n].mean()));
    }
  }
  // Whichever side of the equation it was written on, the kinetic energy is positive.
  const double sign = result.kinetic.sum().item<double>();
  if (sign == 0) throw NotApplicable("the equation has no kinetic term");
  for (const Tensor& part : {result.slope, result.potential, result.kinetic})
    part.mul_(sign > 0 ? 1 : -1);
  return result;
}

void Descent::require_finite(const Tensor& values) const {
  if (std::isfinite(values.sum().item<double>())) return;
  const auto point = values.isfinite().all(0).to(at::kInt).argmin().item<Index>();
  std::vector<std::string> place;
  for (const expr::Axis axis : domain_.space_axes())
    place.push_back(fmt::format("{} = {:.3g}", domain_.names[axis], places_[axis][point]));
  throw NotApplicable(fmt::format(
      "the equation is not finite at {}; smooth its singular term, or give the state as a formula "
      "or a file",
      fmt::join(place, ", ")));
}

Tensor Descent::filtered(const Tensor& values, const Tensor& by_mode) const {
  return fourier_.inverse(fourier_.forward(values).mul(by_mode.mul(fourier_.normalization())));
}

Tensor Descent::constrained(const Tensor& state) const {
  const Tensor field = images_.of_field(state);
  return field.mul(std::sqrt(norm_ / cell_) / field.norm().item<double>());
}

}  // namespace tppinn::reference
