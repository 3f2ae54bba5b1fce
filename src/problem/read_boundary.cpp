// Boundary conditions, and whether there are enough of them. With too few, training
// reaches a tiny loss and a wrong answer.
#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "problem/readers.hpp"
#include "tppinn/expr/calculus.hpp"

namespace tppinn::problem {
namespace {

using expr::Real;
using expr::Symbol;

/// The system's order along an axis: the largest sum of orders over the ways to pair each
/// equation with a component of its own.
int system_order(const Problem& problem, expr::Axis axis) {
  const auto residuals = problem.residuals();
  std::vector<std::vector<Symbol>> symbols;
  for (const Real& residual : residuals) symbols.push_back(expr::fields_in({&residual, 1}));
  constexpr int unreachable = -1;
  std::vector best(std::size_t{1} << residuals.size(), unreachable);  // by the components taken
  best[0] = 0;
  for (unsigned taken = 0; taken + 1 < best.size(); ++taken) {
    if (best[taken] == unreachable) continue;
    for (const Symbol& symbol : symbols[std::popcount(taken)]) {
      const unsigned next = taken | (1U << symbol.index);
      if (next != taken) best[next] = std::max(best[next], best[taken] + symbol.order[axis]);
    }
  }
  return std::max(best.back(), 0);
}

/// Returns how many real conditions the end has.
int read_end(const Entry& conditions, expr::Axis axis, bool is_upper, expr::Scope& scope,
             Problem& problem) {
  auto face = problem.domain.box;
  (is_upper ? face[axis].lower : face[axis].upper) = is_upper ? face[axis].upper : face[axis].lower;
  int count = 0;
  for (const Entry& entry : conditions.list()) {
    const Equation equation = read_equation(entry, scope);
    require_finite(entry, equation, face);
    problem.boundary.push_back({axis, is_upper, equation});
    count += static_cast<int>(equation.size());
  }
  return count;
}

/// Returns how many real conditions that gives each end.
int read_measured(const Entry& names, expr::Axis axis, expr::Scope& scope, Problem& problem) {
  const ReferenceSpec& reference = problem.reference;
  MeasuredBoundary measured{.axis = axis, .symbols = {}};
  int count = 0;
  for (const Entry& entry : names.list()) {
    if (reference.kind == ReferenceSpec::Kind::None)
      entry.fail("needs a reference, and its kind is \"none\"");
    Equation mismatch;
    for (const Real part : scope.expression(entry.source()).parts()) {
      if (part.op() != expr::Op::Variable || !part.symbol().is_field() ||
          part.symbol().order[expr::T] > 0) {
        entry.must_be("a field or one of its derivatives in space");
      }
      const Symbol symbol = part.symbol();
      if (reference.exact.empty()) {
        measured.symbols.push_back(symbol);
      } else {
        mismatch.push_back(part - derivative(reference.exact[symbol.index], symbol.order));
      }
      ++count;
    }
    if (mismatch.empty()) continue;
    for (const bool is_upper : {false, true})
      problem.boundary.push_back({axis, is_upper, mismatch});
  }
  if (!measured.symbols.empty()) problem.measured.push_back(measured);
  return count;
}

void read_axis(Section& section, expr::Axis axis, expr::Scope& scope, bool allow_missing,
               Problem& problem) {
  const bool periodic = problem.domain.periodic[axis] = section.get("periodic", false).flag();
  const std::array ends{section.find("lower"), section.find("upper")};
  const auto names = section.find("from_reference");
  section.finish();

  const int measured = names ? read_measured(*names, axis, scope, problem) : 0;
  std::array counts{measured, measured};
  for (const int side : {0, 1}) {
    const auto& end = ends[side];
    if (!end || end->list().empty()) continue;
    if (periodic) end->fail("a periodic axis has no ends");
    counts[side] += read_end(*end, axis, side == 1, scope, problem);
  }
  if (periodic || allow_missing) return;

  // Each field of order n needs n/2 conditions at each end, and an odd one at either. Measured
  // values may go without the odd one, since the run is judged against their source.
  int at_each_end = 0;
  for (const Field& field : problem.fields)
    at_each_end += field.width() * (problem.order(field, axis) / 2);
  const int order = system_order(problem, axis);
  at_each_end = std::min(at_each_end, order / 2);
  const int total = measured > 0 ? 2 * at_each_end : order;
  if (std::min(counts[0], counts[1]) >= at_each_end && counts[0] + counts[1] >= total) return;
  throw InputError(fmt::format(
      "{}: a boundary condition is missing: the equations need {} real condition(s) along {}, at "
      "least {} at each end, and there are {} at 'lower' and {} at 'upper'; add them, or set "
      "periodic = true",
      section.origin(), total, expr::axis_names[axis], at_each_end, counts[0], counts[1]));
}

}  // namespace

void read_boundary(Tables& tables, expr::Scope& scope, bool allow_missing, Problem& problem) {
  std::vector<Section> sections;
  for (const expr::Axis axis : problem.domain.space_axes()) {
    sections.push_back(tables.boundary.section(expr::axis_names[axis]));
  }
  tables.boundary.finish();
  for (const expr::Axis axis : problem.domain.space_axes()) {
    read_axis(sections[axis], axis, scope, allow_missing, problem);
  }
}

}  // namespace tppinn::problem
