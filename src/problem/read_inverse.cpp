// [unknowns] and [observations].
#include <ATen/ops/cat.h>
#include <ATen/ops/stack.h>
#include <fmt/format.h>

#include <algorithm>
#include <regex>

#include "problem/readers.hpp"
#include "tppinn/problem/grid.hpp"
#include "tppinn/problem/vocabulary.hpp"

namespace tppinn::problem {
namespace {

using expr::Real;
using expr::Symbol;

constexpr std::size_t max_unknowns = 128;
// Along each coordinate, by how many a function has.
constexpr std::array<Index, expr::axis_count> default_terms{12, 8, 5, 3};
constexpr Index max_observations = Index{1} << 24;

/// A key of [unknowns]: such as "G", or "G(t)".
expr::Syntax head_of(const std::string& key, const Entry& entry) {
  expr::Syntax head = expr::parse_expression({key, entry.origin()});
  const bool is_function = head.kind == expr::Syntax::Kind::Call && !head.operands.empty();
  if (head.kind != expr::Syntax::Kind::Name && !is_function) {
    entry.fail("expected a name, or a function of coordinates such as \"G(t)\"");
  }
  return head;
}

Real add_unknown(const Unknown& unknown, const Entry& entry, Problem& problem) {
  if (problem.unknowns.size() == max_unknowns) {
    entry.fail(
        fmt::format("at most {} unknowns, with each term of a function as one", max_unknowns));
  }
  problem.unknowns.push_back(unknown);
  return problem.graph->variable(Symbol::unknown(static_cast<int>(problem.unknowns.size()) - 1));
}

/// The first so many Chebyshev polynomials along an axis of the domain.
std::vector<Real> polynomials_along(expr::Axis axis, Index count, const Problem& problem) {
  const Interval side = problem.domain.box[axis];
  const Real scaled =
      (2 / side.length()) * (problem.graph->variable(Symbol::coordinate(axis)) - side.middle());
  std::vector all{problem.graph->constant(1), scaled};
  while (std::ssize(all) < count) all.push_back(2 * scaled * all.back() - all[all.size() - 2]);
  all.resize(count);
  return all;
}

/// A Chebyshev series over the domain, whose constant term starts at the guess.
UnknownFunction read_function(const expr::Syntax& head, Section& section, const std::string& key,
                              const Entry& entry, expr::Scope& scope, Problem& problem) {
  const expr::AxisNames& names = problem.domain.names;
  std::vector<expr::Axis> axes;
  for (const expr::Syntax& argument : head.operands) {
    const auto axis =
        static_cast<expr::Axis>(std::ranges::find(names, argument.name) - names.begin());
    if (axis == expr::axis_count || problem.domain.box[axis].length() == 0 ||
        std::ranges::count(axes, axis) > 0) {
      entry.fail("each argument must be a coordinate, and a different one");
    }
    axes.push_back(axis);
  }
  Index terms = default_terms.at(axes.size() - 1);
  std::optional<Section> table;
  if (entry.node().is_table()) table = section.section(key);
  const double guess =
      scope.number((table ? table->require("guess", "a first value") : entry).source());
  if (table) {
    terms = table->get("terms", terms).whole(1, max_unknowns);
    table->finish();
  }

  std::vector products{problem.graph->constant(1)};
  for (const expr::Axis axis : axes) {
    const std::vector<Real> earlier = std::exchange(products, {});
    for (const Real polynomial : polynomials_along(axis, terms, problem)) {
      for (const Real product : earlier) products.push_back(product * polynomial);
    }
    // One too many is enough to be refused.
    products.resize(std::min(products.size(), max_unknowns + 1));
  }
  Real series = problem.graph->constant(0);
  for (std::size_t n = 0; n < products.size(); ++n) {
    const Unknown coefficient{fmt::format("{}[{}]", head.name, n), n == 0 ? guess : 0, true};
    series = series + add_unknown(coefficient, entry, problem) * products[n];
  }
  return {head.name, axes, series};
}

/// The expression that a column's name stands for: `psi_real` is `real(psi)`. Names of fields and
/// built-in functions may be in any letter case.
Real quantity_named(const std::string& name, const std::string& origin, expr::Scope& scope,
                    const Problem& problem) {
  const auto translate = [&](const std::string& text) {
    static const std::regex part(R"(^(.{1,200})_(real|imag)$)");
    const expr::Value value =
        scope.expression({std::regex_replace(text.substr(0, 1000), part, "$2($1)"), origin});
    if (value.is_complex) {
      throw InputError(fmt::format("{0}: '{1}' is complex; give {1}_real and {1}_imag, or abs({1})",
                                   origin, name));
    }
    return value.re;
  };
  try {
    return translate(name);
  } catch (const InputError&) {
    std::string text = io::lower_case(name.substr(0, 1000));
    for (const Field& field : problem.fields) {
      text = std::regex_replace(
          text, std::regex(R"(\b)" + io::lower_case(field.name) + R"((?![a-z0-9]))"), field.name);
    }
    if (text == name) throw;
    return translate(text);
  }
}

}  // namespace

std::vector<std::string> coordinate_names(const Domain& domain) {
  std::vector<std::string> names;
  for (const expr::Axis axis : domain.axes()) names.push_back(domain.names[axis]);
  return names;
}

std::vector<std::string> exact_names(const Domain& domain, const std::vector<Field>& fields) {
  std::vector<std::string> names = coordinate_names(domain);
  for (const Field& field : fields) names.push_back(field.name);
  return names;
}

std::vector<std::string> column_names(const std::vector<Field>& fields) {
  std::vector<std::string> names;
  for (const Field& field : fields) {
    names.push_back(field.name + (field.is_complex ? "_real" : ""));
    if (field.is_complex) names.push_back(field.name + "_imag");
  }
  return names;
}

Tensor read_points(const io::DataFile& file, const Domain& domain,
                   const std::vector<Unknown>& parameters) {
  std::vector<Tensor> rows;
  const auto add = [&](const std::string& name, const Interval& range, const char* whole) {
    const auto [lower, upper] = range;
    const Tensor places =
        lower == upper ? file.column("t").flatten().mul(0) : file.column(name).flatten();
    rows.push_back(places.clamp(lower, upper));
    const Tensor outside =
        places.sub(rows.back()).abs_().gt(same_place * (upper - lower)).nonzero();
    if (outside.numel() == 0) return;
    const auto row = outside[0].item<Index>();
    file.fail_at(row, fmt::format("{} = {} is outside {}, {} to {}", name,
                                  places[row].item<double>(), whole, lower, upper));
  };
  for (const expr::Axis axis : expr::all_axes)
    add(domain.names[axis], domain.box[axis], "the domain");
  for (const Unknown& parameter : parameters)
    add(parameter.name, parameter.range.value_or(Interval()), "its range");
  return at::stack(rows);
}

std::string name_of_unknown(const std::string& key, const Entry& entry) {
  return head_of(key, entry).name;
}

void read_unknowns(Section& section, expr::Scope& scope, Problem& problem) {
  for (const auto& [key, entry] : section.entries()) {
    const expr::Syntax head = head_of(key, entry);
    if (head.operands.empty()) {
      const Real value = add_unknown({head.name, scope.number(entry.source())}, entry, problem);
      scope.define_unknown({head.name, entry.origin()}, value);
    } else {
      const UnknownFunction function = read_function(head, section, key, entry, scope, problem);
      scope.define_unknown({head.name, entry.origin()}, function.series, function.axes);
      problem.unknown_functions.push_back(function);
    }
  }
}

void read_observations(Section& section, expr::Scope& scope, Problem& problem) {
  if (section.empty()) return;
  const auto path = problem.files["observations.file"] =
      section.require_path("file", "the measured values");
  auto chosen = section.section("columns").entries();
  section.finish();

  const std::vector<std::string> coordinates = coordinate_names(problem.domain);
  io::Naming naming{.coordinates = coordinates,
                    .taken = exact_names(problem.domain, problem.fields),
                    .key = "observations.columns",
                    .values = column_names(problem.fields)};
  for (const auto& [column, entry] : chosen) {
    naming.taken.push_back(column);
    if (std::ranges::count(coordinates, entry.text()) > 0) naming.renamed[column] = entry.text();
  }
  std::erase_if(chosen, [&](const auto& pair) { return naming.renamed.contains(pair.first); });
  const auto file = io::DataFile::open(path, naming);
  if (file->column("t").numel() > max_observations) {
    file->fail(fmt::format("there may be {} points", max_observations));
  }
  const Tensor points = read_points(*file, problem.domain);
  const auto add = [&](const std::string& column, const std::string& meaning,
                       const std::string& origin) {
    const Real quantity = quantity_named(meaning, origin, scope, problem);
    if (expr::fields_in({&quantity, 1}).empty())
      throw InputError(origin + ": it does not involve any field");
    check_table_uses(origin, {&quantity, 1}, problem.domain.box);
    require_learnable({&quantity, 1}, origin, problem.domain.box, problem);
    const Tensor values = file->column_with_gaps(column).flatten();
    const Tensor measured = values.isfinite().nonzero().flatten();
    if (measured.numel() == 0) return;
    const Tensor rows = at::cat({points, values.unsqueeze(0)}).index_select(1, measured);
    problem.observations.push_back({quantity, compute::to_rows(rows)});
  };

  for (const auto& [column, entry] : chosen) add(column, entry.text(), entry.origin());
  // Sorted, so that the order of the columns does not change the result by rounding.
  std::vector<std::string> names = chosen.empty() ? file->names() : std::vector<std::string>();
  std::ranges::sort(names, {}, io::lower_case);
  for (const std::string& coordinate : coordinates) std::erase(names, file->find(coordinate));
  for (const std::string& name : names) {
    if (name.empty() || (name == "index" && std::ranges::count(naming.taken, name) == 0)) continue;
    const auto is_named = [&](const Field& field) {
      return io::lower_case(name).starts_with(io::lower_case(field.name));
    };
    if (file->is_text(name) && std::ranges::none_of(problem.fields, is_named)) continue;
    add(name, name,
        fmt::format(R"({0}: the column '{1:.60}' (to choose and name columns, add such as )"
                    R"(observations.columns."{1:.60}" = "{2}"))",
                    path.string(), name, naming.values.front()));
  }
  if (problem.observations.empty()) file->fail("it has coordinates, and no column of values");
}

void require_learnable(std::span<const Real> expressions, const std::string& origin, const Box& box,
                       const Problem& problem) {
  if (!problem.unknowns.empty() && problem.unknowns.front().range) return;
  const auto is_moved = [](Real level) {
    return expr::involves({&level, 1}, Symbol::Kind::Unknown);
  };
  for (const Real expression : expressions) {
    for (const Real level : switches_in(expression, is_moved)) {
      if (!find_jump(expression, {level}, region_of(box))) continue;
      const Symbol symbol = expr::symbols_in({&level, 1}).back();  // unknowns sort last
      throw InputError(fmt::format(
          "{}: '{}' cannot be learned: it moves a jump, so the derivative by it would drop a "
          "delta; {}",
          origin, problem.unknowns[symbol.index].name, expr::how_to_smooth));
    }
  }
}

void check_unknowns(const Section& section, const Problem& problem) {
  std::vector<Real> all = problem.residuals();
  for (const auto& entry : problem.initial) all.push_back(entry.second);
  for (const BoundaryCondition& condition : problem.boundary) {
    all.insert(all.end(), condition.equation.begin(), condition.equation.end());
  }
  for (const Observations& observed : problem.observations) all.push_back(observed.quantity);
  const std::vector<Symbol> used = symbols_in(all);
  for (int n = 0; n < std::ssize(problem.unknowns); ++n) {
    const bool is_used = std::ranges::binary_search(used, Symbol::unknown(n));
    if (problem.unknowns[n].range || (is_used && problem.is_inverse())) continue;
    throw InputError(fmt::format(
        "{}: '{}' cannot be learned: {}", section.origin(), problem.unknowns[n].name,
        is_used ? "there is no [observations] file" : "nothing in the problem uses it"));
  }
}

}  // namespace tppinn::problem
