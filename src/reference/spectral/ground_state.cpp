// For i psi_t = H(psi), a real state u sinks to the least energy at its norm under
// u_tau = -(H(u) - mu u). The steps are preconditioned for both the kinetic term and the trap, so
// their length depends on neither the grid nor the box, and they stop exactly where H(u) = mu u.
#include "tppinn/reference/ground_state.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/real.h>
#include <ATen/ops/stack.h>
#include <fmt/format.h>

#include "reference/spectral/fourier.hpp"
#include "reference/spectral/run.hpp"
#include "tppinn/expr/calculus.hpp"
#include "tppinn/problem/grid.hpp"

namespace tppinn::reference {
namespace {

using expr::Real;
using expr::Symbol;

constexpr Index first_points = 64;
constexpr Index most_points = Index{1} << 18;
constexpr int most_steps = 20000;
constexpr double step_length = 0.6;
constexpr double momentum = 0.8;
constexpr double converged = 1e-11;  // a step's relative change
// The upper half of the spectrum holds at most this, so the grid is fine enough to interpolate.
constexpr double resolved_in_1d = 1e-10;
constexpr double resolved_in_2d = 1e-6;

/// H(u), up to a factor: the equation's real part for a real field that does not move.
Real hamiltonian(const problem::Problem& problem) {
  if (problem.fields.size() != 1 || !problem.fields.front().is_complex ||
      problem.time_orders.front() != 1 || !problem.unknowns.empty()) {
    throw NotApplicable("it needs one complex field, of first order in time, and no unknowns");
  }
  const Symbol rate = Symbol::field(1, {0, 0, 1});
  for (const Real part : problem.residuals()) {
    if (partial(part, rate).is(0)) continue;
    return substitute(part, [&](const Symbol& symbol) -> std::optional<Real> {
      if (symbol == Symbol::coordinate(expr::T))
        return problem.graph->constant(problem.domain.time().lower);
      const bool vanishes = symbol.is_field() && (symbol.index == 1 || symbol.order[expr::T] > 0);
      return vanishes ? std::optional(problem.graph->constant(0)) : std::nullopt;
    });
  }
  throw NotApplicable("the equation is not of the form i psi_t = H(psi)");
}

class Descent {
 public:
  Descent(const problem::Problem& problem, Real energy_slope, Index points)
      : points_(grid_points(problem.domain, points)),
        fourier_(problem.domain, points_, comm::Communicator::self(), at::kCPU),
        symbols_(expr::fields_in({&energy_slope, 1})),
        tape_(compile(energy_slope)),
        places_(compute::to_rows(fourier_.coordinates())) {
    cell_ = 1 / static_cast<double>(points_[0] * points_[1]);
    for (const expr::Axis axis : problem.domain.space_axes())
      cell_ *= problem.domain.box[axis].length();
    for (const Symbol& symbol : symbols_) {
      factors_.push_back(
          derivative_factor(fourier_.wavenumbers(), symbol.order).mul(fourier_.normalization()));
    }
  }

  /// The table's values at this grid's points, at the norm, as [1, points].
  [[nodiscard]] Tensor start_from(const expr::Table& table, double norm) const {
    expr::Column values;
    for (std::size_t n = 0; n < places_[0].size(); ++n)
      values.push_back(table.at(places_[0][n], places_[1][n], 0, 0));
    return normalised(compute::to_tensor(values).unsqueeze(0), norm);
  }

  /// A bump at the bottom of the trap, or in the middle of the box if there is none.
  [[nodiscard]] Tensor bump(const problem::Domain& domain, double norm) const {
    Tensor distance = fourier_.coordinates()[0].mul(0).unsqueeze(0);
    const Tensor trap = linearise(distance).potential.flatten();
    const bool is_flat = trap.max().item<double>() == trap.min().item<double>();
    for (const expr::Axis axis : domain.space_axes()) {
      const Tensor along = fourier_.coordinates()[axis];
      const double centre = is_flat
                                ? domain.box[axis].middle()
                                : along.masked_select(trap.eq(trap.min())).mean().item<double>();
      distance = distance.add(along.sub(centre).mul(16 / domain.box[axis].length()).square());
    }
    return normalised(distance.neg().exp(), norm);
  }

  [[nodiscard]] Tensor relax(Tensor state, double norm) const {
    Tensor before = state;
    for (int step = 0; step < most_steps; ++step) {
      const Linearised here = linearise(state);
      const double mu = here.slope.mul(state).sum().item<double>() * cell_ / norm;
      const Tensor excess = here.potential.sub(mu);
      const Tensor typical = excess.abs().mul(state.square()).sum().mul(cell_ / norm);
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
      before = std::exchange(state, normalised(next, norm));
    }
    throw NotApplicable("imaginary time does not settle");
  }

  [[nodiscard]] double roughness(const Tensor& state) const {
    const Tensor size = fourier_.wavenumbers().abs().amax(0);
    const Tensor modes = fourier_.forward(state);
    return modes.mul(size.gt(size.max().div(2))).norm().div(modes.norm()).item<double>();
  }

  void write(const Tensor& state, const problem::Domain& domain, expr::Table& table) const {
    table.values = compute::to_vector(state);
    for (const expr::Axis axis : domain.space_axes()) {
      (axis == expr::X ? table.x : table.y) = expr::Nodes{
          problem::evenly_spaced(domain.box[axis], points_[axis], true), domain.box[axis].length()};
    }
  }

 private:
  struct Linearised {
    Tensor slope;      // H(u)
    Tensor potential;  // its derivative by u
    Tensor kinetic;    // by mode: its derivative terms, with their mean coefficients
  };

  [[nodiscard]] expr::Tape compile(Real energy_slope) const {
    std::vector inputs{Symbol::coordinate(expr::X), Symbol::coordinate(expr::Y)};
    std::vector outputs{energy_slope};
    for (const Symbol& symbol : symbols_) {
      inputs.push_back(symbol);
      outputs.push_back(partial(energy_slope, symbol));
    }
    return {inputs, outputs};
  }

  [[nodiscard]] Linearised linearise(const Tensor& state) const {
    std::vector<expr::Column> inputs = places_;
    std::ranges::move(
        compute::to_rows(fourier_.inverse(at::stack(factors_).mul(fourier_.forward(state)))),
        std::back_inserter(inputs));
    const Tensor outputs = compute::to_tensor(tape_.evaluate(inputs));
    Linearised result{outputs.slice(0, 0, 1), state.mul(0), fourier_.wavenumbers()[0].mul(0)};
    for (Index n = 0; n < std::ssize(symbols_); ++n) {
      if (symbols_[n].order == expr::MultiIndex{}) {
        result.potential.add_(outputs[n + 1]);
      } else {
        result.kinetic.add_(at::real(derivative_factor(fourier_.wavenumbers(), symbols_[n].order))
                                .mul(outputs[n + 1].mean()));
      }
    }
    // Whichever side of the equation it was written on, the kinetic energy is positive.
    const double sign = result.kinetic.sum().item<double>();
    if (sign == 0) throw NotApplicable("the equation has no kinetic term");
    for (const Tensor& part : {result.slope, result.potential, result.kinetic})
      part.mul_(sign > 0 ? 1 : -1);
    return result;
  }

  [[nodiscard]] Tensor filtered(const Tensor& values, const Tensor& by_mode) const {
    return fourier_.inverse(fourier_.forward(values).mul(by_mode.mul(fourier_.normalization())));
  }

  [[nodiscard]] Tensor normalised(const Tensor& state, double norm) const {
    return state.mul(std::sqrt(norm / cell_) / state.norm().item<double>());
  }

  std::array<Index, 2> points_;
  Fourier fourier_;
  std::vector<Symbol> symbols_;
  expr::Tape tape_;
  std::vector<expr::Column> places_;
  std::vector<Tensor> factors_;
  double cell_ = 0;
};

void fill(const problem::Problem& problem, const problem::GroundState& wanted) {
  const Real energy_slope = hamiltonian(problem);
  for (Index points = first_points;; points *= 2) {
    if (const auto [nx, ny] = grid_points(problem.domain, points); nx * ny > most_points) {
      throw NotApplicable("the state is too sharp for any grid; it may be collapsing");
    }
    const Descent descent(problem, energy_slope, points);
    const Tensor state =
        descent.relax(points == first_points ? descent.bump(problem.domain, wanted.norm)
                                             : descent.start_from(*wanted.table, wanted.norm),
                      wanted.norm);
    descent.write(state, problem.domain, *wanted.table);
    if (descent.roughness(state) <
        (problem.domain.space_axes().size() == 1 ? resolved_in_1d : resolved_in_2d))
      return;
  }
}

}  // namespace

const problem::Problem& with_ground_states(problem::Problem& problem) {
  for (const problem::GroundState& wanted : problem.ground_states) {
    try {
      fill(problem, wanted);
    } catch (const NotApplicable& why) {
      throw InputError(fmt::format("{}: ground_state({}) cannot be found: {}", wanted.origin,
                                   wanted.norm, why.what()));
    }
  }
  return problem;
}

}  // namespace tppinn::reference
