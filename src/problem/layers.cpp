#include "problem/layers.hpp"

#include <algorithm>
#include <random>

#include "tppinn/expr/calculus.hpp"
#include "tppinn/problem/features.hpp"
#include "tppinn/problem/grid.hpp"

namespace tppinn::problem {
namespace {

using expr::Real;
using expr::Symbol;

constexpr Index places_on_a_face = 64;
constexpr int trials = 3;
constexpr double product_rounding = 1e-9;
// Of the domain: a move along a face, over which a factor that is not piecewise constant changes.
constexpr double nudge = 1e-5;

/// The expression with values near one, made from `seed`, in place of the fields.
Real with_some_fields(Real expression, unsigned seed) {
  std::mt19937 chance(seed);
  return substitute(expression, [&](const Symbol& symbol) -> std::optional<Real> {
    if (!symbol.is_field()) return std::nullopt;
    return expression.graph->constant(0.5 + std::generate_canonical<double, 32>(chance));
  });
}

/// Whether the expression jumps by the coefficient's factor, and that is piecewise constant.
bool jumps_in_proportion(Real expression, const Flux& flux, double place, const Problem& problem) {
  Box face = problem.domain.box;
  face[flux.axis] = {place, place};
  const auto sides = [&](Real part, double move) {
    std::array<expr::Column, 2> values;
    for (const int side : {0, 1}) {
      auto points = Grid::cell_middles(face, places_on_a_face).points();
      for (const expr::Axis axis : expr::all_axes) {
        for (double& coordinate : points[axis]) coordinate += move * face[axis].length();
      }
      std::ranges::fill(points[flux.axis], beside(problem.domain.box[flux.axis], place, side == 1));
      values[side] = evaluate_at(problem.at_guesses({&part, 1}), points).front();
    }
    return values;
  };
  const auto [below, above] = sides(flux.coefficient, 0);
  for (int trial = 0; trial < trials; ++trial) {
    const auto [lower, upper] = sides(with_some_fields(expression, trial), trial * nudge);
    for (std::size_t n = 0; n < below.size(); ++n) {
      const double product = lower[n] * above[n];
      if (!(std::abs(product - (upper[n] * below[n])) < product_rounding * std::abs(product)))
        return false;
    }
  }
  return true;
}

}  // namespace

std::vector<Flux> fluxes_of(const std::vector<expr::Crossing>& crossings, const Problem& problem) {
  std::vector<Flux> fluxes;
  for (const auto& [expression, axis, refusal] : crossings) {
    const Symbol symbol = std::ranges::max(expr::fields_in({&expression, 1}), {},
                                           [&](const Symbol& each) { return each.order[axis]; });
    const Flux flux{axis, symbol, with_some_fields(partial(expression, symbol), trials)};
    const auto holds = [&](double place) {
      return jumps_in_proportion(expression, flux, place, problem);
    };
    const auto contradicts = [&](const Flux& other) {
      return other.axis == axis && other.symbol == symbol && other.coefficient != flux.coefficient;
    };
    const Box& box = problem.domain.box;
    const std::vector<double> places = Features({&expression, 1}, box).jumps(box, axis);
    if (symbol.order != along(axis, symbol.order[axis]) || places.empty() ||
        !std::ranges::all_of(places, holds) || std::ranges::any_of(fluxes, contradicts)) {
      throw InputError(refusal);
    }
    fluxes.push_back(flux);
  }
  // The delta of a lower derivative would go into the balance of the next one up.
  for (std::size_t n = 0; n < fluxes.size(); ++n) {
    Symbol next = fluxes[n].symbol;
    if (++next.order[fluxes[n].axis] <
            problem.order(problem.field_of(next.index), fluxes[n].axis) &&
        std::ranges::count(fluxes, next, &Flux::symbol) == 0) {
      throw InputError(crossings[n].refusal);
    }
  }
  return fluxes;
}

}  // namespace tppinn::problem
