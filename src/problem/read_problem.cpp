// The equations, the reference and the observables.
#include <fmt/ranges.h>

#include <algorithm>

#include "problem/layers.hpp"
#include "problem/readers.hpp"
#include "tppinn/problem/grid.hpp"

namespace tppinn::problem {
namespace {

constexpr Index finiteness_probes = 4096;

void read_equations(const Entry& equations, expr::Scope& scope, Problem& problem) {
  std::vector<expr::Crossing> crossings;
  for (const Entry& entry : equations.list())
    problem.equations.push_back(
        read_equation(entry, scope, problem.domain.box, problem, &crossings));
  const auto residuals = problem.residuals();
  if (std::ssize(residuals) != problem.components()) {
    equations.fail(
        fmt::format("{} real equation(s) for {} real unknown(s); a complex one counts as two",
                    residuals.size(), problem.components()));
  }
  const auto used = fields_in(residuals);
  for (const Field& field : problem.fields) {
    if (std::ranges::none_of(used, [&](auto& s) { return &problem.field_of(s.index) == &field; })) {
      equations.fail(fmt::format("no equation involves '{}'", field.name));
    }
    problem.time_orders.insert(problem.time_orders.end(), field.width(),
                               problem.order(field, expr::T));
  }
  if (problem.state().empty()) equations.fail("no equation has a time derivative");
  problem.fluxes = fluxes_of(crossings, problem);
}

void read_reference(Section& section, expr::Scope& scope, Problem& problem) {
  using Kind = ReferenceSpec::Kind;
  ReferenceSpec& spec = problem.reference;
  const Entry kind = section.get("kind", "auto");
  spec.kind =
      static_cast<Kind>(kind.choice(std::array{"auto", "spectral", "exact", "file", "none"}));
  spec.origin = section.origin();

  // `tppinn-mpi reference` runs the spectral solver whatever the kind.
  if (spec.kind == Kind::Auto || spec.kind == Kind::Spectral || section.find("tolerance")) {
    spec.tolerance = section.get("tolerance", spec.tolerance).positive();
  }
  if (spec.kind == Kind::File) spec.path = section.require_path("path", "the file to compare with");
  for (const Field& field : spec.kind == Kind::Exact ? problem.fields : std::vector<Field>()) {
    const Entry entry = section.require(field.name, "the exact solution");
    std::ranges::copy(read_known_field(entry, scope, field, problem.domain.box),
                      std::back_inserter(spec.exact));
    if (involves(spec.exact, expr::Symbol::Kind::Unknown) && !problem.unknowns.front().range)
      entry.fail("may not involve an unknown");
    require_finite(entry, spec.exact, problem.domain.box);
  }

  // A recipe or `--set` may choose another kind, and leave the first one's keys behind.
  std::vector<std::string> other_keys{"path"};
  for (const Field& field : problem.fields) other_keys.push_back(field.name);
  for (const std::string& key : other_keys) {
    if (spec.kind != Kind::Auto) {
      section.ignore(key);
    } else if (const auto entry = section.find(key)) {
      entry->fail(fmt::format("needs kind = \"{}\" beside it", key == "path" ? "file" : "exact"));
    }
  }
  section.finish();
}

void read_observables(Section& section, bool are_invariants, expr::Scope& scope, Problem& problem) {
  for (const auto& [name, entry] : section.entries()) {
    if (!expr::is_name(name)) entry.fail("a name is a letter, then letters, digits or '_'");
    problem.observables.push_back({name, scope.expression(entry.source()), are_invariants});
    require_finite(entry, problem.observables.back().density.parts(), problem.domain.box);
  }
}

}  // namespace

Equation read_equation(const Entry& entry, expr::Scope& scope, const Box& box,
                       const Problem& problem, std::vector<expr::Crossing>* crossings) {
  Equation parts =
      scope.equation({entry.text(), entry.origin()}, region_of(box), crossings).parts();
  std::erase_if(parts, [](expr::Real part) { return part.is(0); });
  if (parts.empty() || std::ranges::any_of(parts, [](expr::Real part) {
        return expr::fields_in({&part, 1}).empty();
      })) {
    entry.fail(parts.size() == 2 && !fields_in(parts).empty()
                   ? "a real field cannot meet this complex equation"
                   : "the equation does not involve any field");
  }
  require_finite(entry, parts, box);
  require_learnable(parts, entry.origin(), box, problem);
  return parts;
}

std::vector<expr::Real> read_known_field(const Entry& entry, expr::Scope& scope, const Field& field,
                                         const Box& box) {
  const expr::Value value = scope.expression(entry.source(), region_of(box));
  if (!fields_in(value.parts()).empty())
    entry.fail("may depend on the coordinates, but not on fields");
  if (field.is_complex) return {value.re, value.im};
  if (!value.im.is(0)) entry.fail(fmt::format("is complex, and '{}' is a real field", field.name));
  return {value.re};
}

void require_finite(const Entry& entry, std::span<const expr::Real> expressions, const Box& box) {
  check_table_uses(entry.origin(), expressions, box);
  std::vector<expr::Real> known(expressions.begin(), expressions.end());
  for (const expr::Real node : subexpressions(expressions)) {
    if (node.is_trained() && arity(node.op()) > 0)
      known.insert(known.end(), {node.left(), node.right(), node.third()});
  }
  std::erase_if(known, [](expr::Real node) { return node.is_trained(); });

  const auto points = Grid::cell_middles(box, finiteness_probes).points();
  for (const expr::Column& values : evaluate_at(known, points)) {
    const auto bad = std::ranges::find_if_not(values, [](double v) { return std::isfinite(v); });
    if (bad == values.end()) continue;
    std::vector<std::string> place;
    for (const expr::Axis axis : expr::all_axes) {
      const std::string& name = known.front().graph->coordinate_names[axis];
      if (name.empty()) continue;
      place.push_back(fmt::format("{} = {:.6g}", name, points[axis][bad - values.begin()]));
    }
    entry.fail(fmt::format("not finite at {}{}", fmt::join(place, ", "),
                           std::isnan(*bad) ? "; if that is the root or logarithm of a negative "
                                              "number, add 0*i to it for the complex one"
                                            : ""));
  }
}

void read_problem(Tables& tables, expr::Scope& scope, Problem& problem) {
  const Entry equations = tables.pde.require("equations", R"(such as equations = ["u_t = u_xx"])");
  const bool allow_missing = tables.pde.get("allow_missing_conditions", false).flag();
  tables.pde.finish();
  read_equations(equations, scope, problem);
  read_reference(tables.reference, scope, problem);
  read_observations(tables.observations, scope, problem);
  const std::vector<Ends> boundary = read_boundary(tables, scope, problem);
  read_initial(tables.initial, scope, allow_missing, problem);
  check_unknowns(tables.unknowns, problem);
  if (!allow_missing && !problem.is_inverse()) {
    for (const Ends& ends : boundary) check_boundary(ends, problem);
  }
  read_observables(tables.observables, false, scope, problem);
  read_observables(tables.invariants, true, scope, problem);
}

}  // namespace tppinn::problem
