#include "reference/spectral/hamiltonian.hpp"

#include "reference/spectral/system.hpp"
#include "tppinn/expr/calculus.hpp"

namespace tppinn::reference {
namespace {

using expr::Real;
using expr::Symbol;

template <class Predicate>
Real without(Real expression, const Predicate& vanishes) {
  return substitute(expression, [&](const Symbol& symbol) {
    return symbol.is_field() && vanishes(symbol) ? std::optional(expression.graph->constant(0))
                                                 : std::nullopt;
  });
}

Real at_rest(const problem::Problem& problem, const problem::GroundState& wanted, Real expression) {
  const Real start = problem.graph->constant(problem.domain.time().lower);
  const auto vanishes = [&](const Symbol& symbol) {
    const int field = symbol.index / 2;
    return symbol.order[expr::T] > 0 || wanted.norms[field] == 0 ||
           (symbol.index % 2 == 1 && wanted.charges[field] == 0);
  };
  return substitute(without(expression, vanishes), [&](const Symbol& symbol) {
    return symbol == Symbol::coordinate(expr::T) ? std::optional(start) : std::nullopt;
  });
}

/// The real and the imaginary part of a field's H, which are -Im psi_t and Re psi_t.
std::array<Real, 2> solved_for_h(const problem::Problem& problem,
                                 const problem::GroundState& wanted, const problem::Field& field) {
  const auto factor = [&](Real residual, int part) {
    return at_rest(problem, wanted,
                   partial(residual, Symbol::field(field.component + part, along(expr::T, 1))));
  };
  for (const problem::Equation& equation : problem.equations) {
    for (int main = 0; main < 2 && equation.size() == 2; ++main) {
      const Real turning = factor(equation[main], 1);
      if (turning.is(0)) continue;
      const Real other = equation[1 - main];
      return {at_rest(problem, wanted, equation[main]) / turning,
              -at_rest(problem, wanted, other) / factor(other, 0)};
    }
  }
  throw NotApplicable("the equation is not of the form i psi_t = H(psi)");
}

}  // namespace

Hamiltonian::Hamiltonian(const problem::Problem& problem, const problem::GroundState& wanted) {
  if (!std::ranges::all_of(problem.fields, &problem::Field::is_complex) ||
      !problem.unknowns.empty() ||
      std::ranges::any_of(problem.time_orders, [](int order) { return order != 1; })) {
    throw NotApplicable("it needs complex fields, of first order in time, and no unknowns");
  }
  for (std::size_t n = 0; n < problem.fields.size(); ++n) {
    if (wanted.norms[n] == 0) continue;
    const problem::Field& field = problem.fields[n];
    const bool is_vortex = wanted.charges[n] != 0;
    const std::array<Real, 2> h = solved_for_h(problem, wanted, field);
    const auto flowing = [&](Real part) {
      return part - without(part, [&](const Symbol& symbol) {
               return is_vortex ? space_order(symbol) > 0 : space_order(symbol) % 2 == 1;
             });
    };
    species.push_back(
        {wanted.norms[n], wanted.charges[n], {flowing(h[0]), flowing(h[1])}, parts.size()});
    for (int part = 0; part < (is_vortex ? 2 : 1); ++part)
      parts.push_back({field.component + part, static_cast<int>(species.size()) - 1, h[part]});
  }
}

}  // namespace tppinn::reference
