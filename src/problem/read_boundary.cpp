// The boundary conditions.
#include "problem/readers.hpp"
#include "tppinn/expr/calculus.hpp"

namespace tppinn::problem {
namespace {

using expr::Real;
using expr::Symbol;

/// Returns how many real conditions the end has.
int read_end(const Entry& conditions, expr::Axis axis, bool is_upper, expr::Scope& scope,
             Problem& problem) {
  const Box face = face_of(problem.domain, axis, is_upper);
  int count = 0;
  for (const Entry& entry : conditions.list()) {
    const Equation equation = read_equation(entry, scope, face, problem);
    problem.boundary.push_back({axis, is_upper, equation});
    count += static_cast<int>(equation.size());
  }
  return count;
}

/// A derivative of the exact solution, none of whose deltas may pass through an end of the axis.
Real exact_derivative(const Symbol& symbol, expr::Axis axis, const Entry& entry,
                      const Problem& problem) {
  Real value = problem.reference.exact[symbol.index];
  for (const expr::Axis along : expr::all_axes) {
    const auto is_crossed = [&](Real level) { return !derivative(level, along).is(0); };
    for (int n = 0; n < symbol.order[along]; ++n) {
      for (const bool is_upper : {false, true}) {
        const expr::Region face = region_of(face_of(problem.domain, axis, is_upper));
        if (const auto place = find_jump(value, switches_in(value, is_crossed), face))
          entry.fail("of the exact solution, " + expr::dropped_delta(*place));
      }
      value = derivative(value, along);
    }
  }
  return value;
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
        mismatch.push_back(part - exact_derivative(symbol, axis, entry, problem));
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

Ends read_axis(Section& section, expr::Axis axis, expr::Scope& scope, Problem& problem) {
  const bool periodic = problem.domain.periodic[axis] = section.get("periodic", false).flag();
  const std::array entries{section.find("lower"), section.find("upper")};
  const auto names = section.find("from_reference");
  section.finish();

  Ends ends{.axis = axis, .origin = section.origin()};
  if (names) ends.measured = read_measured(*names, axis, scope, problem);
  for (const int side : {0, 1}) {
    const auto& end = entries[side];
    if (!end || end->list().empty()) continue;
    if (periodic) end->fail("a periodic axis has no ends");
    ends.written[side] = read_end(*end, axis, side == 1, scope, problem);
  }
  return ends;
}

}  // namespace

std::vector<Ends> read_boundary(Tables& tables, expr::Scope& scope, Problem& problem) {
  std::vector<Section> sections;
  for (const expr::Axis axis : problem.domain.space_axes()) {
    sections.push_back(tables.boundary.section(problem.domain.names[axis]));
  }
  tables.boundary.finish();
  std::vector<Ends> bounded;
  for (const expr::Axis axis : problem.domain.space_axes()) {
    const Ends ends = read_axis(sections[axis], axis, scope, problem);
    if (!problem.domain.periodic[axis]) bounded.push_back(ends);
  }
  return bounded;
}

}  // namespace tppinn::problem
