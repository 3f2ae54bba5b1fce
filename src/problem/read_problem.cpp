// The names, the domain, the equations, the reference and the observables.
#include <fmt/ranges.h>

#include <algorithm>

#include "problem/readers.hpp"
#include "tppinn/problem/grid.hpp"

namespace tppinn::problem {
namespace {

constexpr int max_components = 16;
constexpr Index finiteness_probes = 4096;

Interval read_interval(const Entry& entry, expr::Scope& scope) {
  const auto ends = entry.list();
  if (ends.size() != 2) entry.must_be("[lower, upper]");
  const Interval interval{scope.number(ends[0].source()), scope.number(ends[1].source())};
  if (interval.length() <= 0 || !std::isfinite(interval.length())) {
    entry.must_be("[lower, upper], with lower below upper");
  }
  return interval;
}

void read_names_and_domain(Tables& tables, expr::Scope& scope, Domain& domain) {
  const std::array bounds{std::optional(tables.domain.require("x", "such as x = [-30, 30]")),
                          tables.domain.find("y"),
                          std::optional(tables.domain.require("t", "such as t = [0, 10]"))};
  const auto breaks = tables.domain.find("breaks");
  tables.domain.finish();

  for (const expr::Axis axis : expr::all_axes) {
    if (bounds[axis]) scope.define_coordinate(axis);
  }
  for (const auto& [name, entry] : tables.constants.entries())
    scope.define_constant(name, entry.source());
  for (const auto& [head, entry] : tables.functions.entries())
    scope.define_function(head, entry.source());
  scope.check_constants();

  for (const expr::Axis axis : expr::all_axes) {
    if (const auto& entry = bounds[axis]) domain.box[axis] = read_interval(*entry, scope);
  }
  // A break outside the horizon is harmless, and is what a shortened run has.
  for (const Entry& entry : breaks ? breaks->list() : std::vector<Entry>()) {
    const double time = scope.number(entry.source());
    if (time > domain.time().lower && time < domain.time().upper) domain.breaks.push_back(time);
  }
  std::ranges::sort(domain.breaks);
  domain.breaks.erase(std::ranges::unique(domain.breaks).begin(), domain.breaks.end());
}

void read_fields(Section& pde, expr::Scope& scope, Problem& problem) {
  const Entry table = pde.require("fields", R"(such as fields = { psi = "complex" })");
  for (const auto& [name, entry] : pde.section("fields").entries()) {
    if (std::ranges::count(
            std::array{"y", "kind", "path", "tolerance", "reference", "observables", "invariants"},
            name) > 0) {
      entry.fail("configs or solution files already use that name");
    }
    const Field field{name, entry.choice(std::array{"real", "complex"}) == 1, problem.components()};
    scope.define_field({name, entry.origin()}, field.component, field.is_complex);
    problem.fields.push_back(field);
  }
  if (problem.fields.empty()) table.fail(R"(names no field; write such as { psi = "complex" })");
  if (problem.components() > max_components) {
    table.fail(fmt::format("at most {} real components, of which a complex field has two",
                           max_components));
  }
}

void read_equations(const Entry& equations, expr::Scope& scope, Problem& problem) {
  for (const Entry& entry : equations.list()) {
    problem.equations.push_back(read_equation(entry, scope));
    require_finite(entry, problem.equations.back(), problem.domain.box);
  }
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
}

void read_reference(Section& section, expr::Scope& scope, Problem& problem) {
  using Kind = ReferenceSpec::Kind;
  ReferenceSpec& spec = problem.reference;
  const Entry kind = section.get("kind", "auto");
  spec.kind =
      static_cast<Kind>(kind.choice(std::array{"auto", "spectral", "exact", "file", "none"}));
  spec.origin = section.origin();

  if (spec.kind == Kind::Auto || spec.kind == Kind::Spectral) {
    spec.tolerance = section.get("tolerance", spec.tolerance).positive();
  }
  if (spec.kind == Kind::File) spec.path = section.require_path("path", "the file to compare with");
  for (const Field& field : spec.kind == Kind::Exact ? problem.fields : std::vector<Field>()) {
    const Entry entry = section.require(field.name, "the exact solution");
    std::ranges::copy(read_known_field(entry, scope, field), std::back_inserter(spec.exact));
    require_finite(entry, spec.exact, problem.domain.box);
  }

  // A recipe or `--set` may choose another kind, and leave the first one's keys behind.
  std::vector<std::string> other_keys{"tolerance", "path"};
  for (const Field& field : problem.fields) other_keys.push_back(field.name);
  for (const std::string& key : other_keys) {
    if (spec.kind != Kind::Auto) {
      section.ignore(key);
    } else if (const auto entry = section.find(key); entry && key != "tolerance") {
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

Equation read_equation(const Entry& entry, expr::Scope& scope) {
  Equation parts = scope.equation({entry.text(), entry.origin()}).parts();
  std::erase_if(parts, [](expr::Real part) { return part.is(0); });
  if (parts.empty() || !std::ranges::all_of(parts, &expr::Real::depends_on_fields)) {
    entry.fail(parts.size() == 2 && !fields_in(parts).empty()
                   ? "a real field cannot meet this complex equation"
                   : "the equation does not involve any field");
  }
  return parts;
}

std::vector<expr::Real> read_known_field(const Entry& entry, expr::Scope& scope,
                                         const Field& field) {
  const expr::Value value = scope.expression(entry.source());
  if (!fields_in(value.parts()).empty())
    entry.fail("may depend on the coordinates, but not on fields");
  if (field.is_complex) return {value.re, value.im};
  if (!value.im.is(0)) entry.fail(fmt::format("is complex, and '{}' is a real field", field.name));
  return {value.re};
}

void require_finite(const Entry& entry, std::span<const expr::Real> expressions,
                    const std::array<Interval, expr::axis_count>& box) {
  std::vector<expr::Real> known(expressions.begin(), expressions.end());
  for (const expr::Real node : subexpressions(expressions)) {
    if (node.depends_on_fields() && arity(node.op()) > 0)
      known.insert(known.end(), {node.left(), node.right()});
  }
  std::erase_if(known, [](expr::Real node) { return node.depends_on_fields(); });

  const auto points = Grid::cell_middles(box, finiteness_probes).points();
  for (const expr::Column& values : evaluate_at(known, points)) {
    const auto bad = std::ranges::find_if_not(values, [](double v) { return std::isfinite(v); });
    if (bad == values.end()) continue;
    std::vector<std::string> place;
    for (const expr::Axis axis : expr::all_axes) {
      if (axis == expr::Y && box[axis].length() == 0 && box[axis].lower == 0) continue;
      place.push_back(
          fmt::format("{} = {:.6g}", expr::axis_names[axis], points[axis][bad - values.begin()]));
    }
    entry.fail(fmt::format("not finite at {}{}", fmt::join(place, ", "),
                           std::isnan(*bad) ? "; if that is the root or logarithm of a negative "
                                              "number, add 0*i to it for the complex one"
                                            : ""));
  }
}

void read_problem(Tables& tables, expr::Scope& scope, Problem& problem) {
  read_names_and_domain(tables, scope, problem.domain);
  read_fields(tables.pde, scope, problem);
  const Entry equations = tables.pde.require("equations", R"(such as equations = ["u_t = u_xx"])");
  const bool allow_missing = tables.pde.get("allow_missing_conditions", false).flag();
  tables.pde.finish();
  read_equations(equations, scope, problem);
  read_reference(tables.reference, scope, problem);
  read_conditions(tables, scope, allow_missing, problem);
  read_observables(tables.observables, false, scope, problem);
  read_observables(tables.invariants, true, scope, problem);
}

}  // namespace tppinn::problem
