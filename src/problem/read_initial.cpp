// The initial state: expressions, ground states, or a file.
#include <fmt/format.h>

#include <algorithm>

#include "problem/gridded_rows.hpp"
#include "problem/initial_states.hpp"
#include "problem/readers.hpp"
#include "tppinn/expr/calculus.hpp"
#include "tppinn/problem/grid.hpp"
#include "tppinn/problem/vocabulary.hpp"

namespace tppinn::problem {
namespace {

using expr::Column;
using expr::Real;
using expr::Symbol;

/// A pole such as 1/x sits on a round number, which the middles of cells never are.
void require_finite_on_nodes(const Entry& entry, const std::vector<Real>& parts,
                             const Domain& domain) {
  const Box box = face_of(domain, expr::T, false);
  require_finite(entry, parts, box);
  for (const expr::Axis axis : domain.space_axes()) {
    for (const double place : {box[axis].lower, box[axis].middle(), box[axis].upper, 0.0}) {
      if (place < box[axis].lower || place > box[axis].upper) continue;
      auto line = box;
      line[axis] = {place, place};
      require_finite(entry, parts, line);
    }
  }
}

Real coordinate(const Problem& problem, expr::Axis axis) {
  return problem.graph->variable(Symbol::coordinate(axis));
}

/// One time of a data file, whose points make up a grid.
class Snapshot {
 public:
  Snapshot(const std::filesystem::path& path, const io::Naming& naming,
           const std::optional<double>& time, const Domain& domain)
      : domain_(domain),
        file_(io::DataFile::open(path, naming)),
        rows_(*file_, domain.dimensions() > 0 ? naming.coordinates : std::vector<std::string>(),
              rows_at(time)) {}

  [[nodiscard]] bool has(const std::string& name) const { return file_->find(name).has_value(); }

  [[nodiscard]] std::shared_ptr<expr::Table> table(const std::string& name) const {
    auto table = std::make_shared<expr::Table>(rows_.axes());
    for (const expr::Axis axis : domain_.space_axes()) fit(axis, table->axes[axis]);
    // The upper end of a periodic axis may have been dropped.
    Tensor cells = rows_.values(name);
    for (const expr::Axis axis : domain_.space_axes()) {
      cells = cells.unflatten(0, {-1, std::ssize(rows_.axes()[axis].places)})
                  .narrow(1, 0, std::ssize(table->axes[axis].places));
    }
    table->values = compute::to_vector(cells);
    return table;
  }

 private:
  [[nodiscard]] Tensor rows_at(const std::optional<double>& time) const {
    if (!has("t") && time) file_->fail("a time is asked for, and there is no column t");
    const Tensor times =
        file_->column(has("t") ? "t" : domain_.names[expr::X]).mul(has("t") ? 1 : 0);
    const double first = times.min().item<double>();
    const double span = times.max().item<double>() - first;
    const double wanted = time.value_or(span == 0 ? first : domain_.time().lower);
    const double nearest = times.take(times.sub(wanted).abs().argmin()).item<double>();
    if (std::abs(nearest - wanted) > same_place * std::max(span, std::abs(wanted))) {
      file_->fail(
          fmt::format("it has no t = {}; the nearest is initial.time = {}", wanted, nearest));
    }
    return times.eq(nearest);
  }

  /// Checks that the nodes cover the domain, and continues them if they are one period.
  void fit(expr::Axis axis, expr::Nodes& nodes) const {
    Column& places = nodes.places;
    const Interval side = domain_.box[axis];
    const double slack = same_place * side.length();
    double widest_gap = 0;
    for (std::size_t n = 1; n < places.size(); ++n)
      widest_gap = std::max(widest_gap, places[n] - places[n - 1]);
    const double reach = slack + (domain_.periodic[axis] ? widest_gap : 0);
    if (places.front() > side.lower + reach || places.back() < side.upper - reach) {
      file_->fail(fmt::format("{} runs from {} to {}, and the domain from {} to {}",
                              domain_.names[axis], places.front(), places.back(), side.lower,
                              side.upper));
    }
    if (!domain_.periodic[axis] || places.back() - places.front() > side.length() + slack) return;
    if (places.back() - places.front() > side.length() - slack) places.pop_back();
    nodes.period = side.length();
  }

  const Domain& domain_;
  std::unique_ptr<io::DataFile> file_;
  GriddedRows rows_;
};

/// Nothing if the file has no such column. A complex field's may be real.
std::vector<Real> from_file(const Snapshot& file, const std::string& name, const Field& field,
                            const Problem& problem) {
  const auto look_up = [&](const std::string& column) {
    return problem.graph->look_up(
        {file.table(column)},
        {coordinate(problem, expr::X), coordinate(problem, expr::Y), coordinate(problem, expr::Z)});
  };
  if (field.is_complex && (file.has(name + "_real") || file.has(name + "_imag"))) {
    return {look_up(name + "_real"), look_up(name + "_imag")};
  }
  if (!file.has(name)) return {};
  std::vector parts{look_up(name)};
  parts.resize(field.width(), problem.graph->constant(0));
  return parts;
}

std::vector<Real> from_expression(const Entry& entry, expr::Scope& scope, const Field& field,
                                  Problem& problem) {
  const Box at_start = face_of(problem.domain, expr::T, false);
  const auto state = [&](bool is_vortex) {
    return [&, is_vortex](const std::vector<expr::Value>& arguments) {
      return ground_state(arguments, is_vortex, field, entry.origin(), problem);
    };
  };
  const std::map<std::string, expr::Scope::Native> natives{
      {"ground_state", state(false)},
      {"vortex_state", state(true)},
      {"noise",
       [&](const std::vector<expr::Value>& arguments) { return noise(arguments, problem); }}};
  for (const auto& [name, function] : natives) scope.define_native(name, function);
  const std::vector<Real> written = read_known_field(entry, scope, field, at_start);
  for (const auto& native : natives) scope.define_native(native.first, nullptr);
  check_table_uses(entry.origin(), written, at_start);
  const Real start = problem.graph->constant(problem.domain.time().lower);
  std::vector<Real> parts = substitute(written, *problem.graph, [&](const Symbol& symbol) {
    return symbol == Symbol::coordinate(expr::T) ? std::optional(start) : std::nullopt;
  });
  require_finite_on_nodes(entry, problem.at_guesses(parts), problem.domain);
  require_learnable(parts, entry.origin(), at_start, problem);
  return parts;
}

std::optional<Snapshot> open_file(Section& section, expr::Scope& scope, Problem& problem) {
  const auto time = section.find("time");
  if (!section.find("file")) {
    if (time) time->fail("needs initial.file");
    return std::nullopt;
  }
  io::Naming naming{.coordinates = coordinate_names(problem.domain),
                    .taken = exact_names(problem.domain, problem.fields),
                    .key = "initial.columns",
                    .values = column_names(problem.fields)};
  if (problem.domain.dimensions() > 0) naming.coordinates.pop_back();
  if (std::ranges::count(problem.fields, "columns", &Field::name) == 0)
    naming.renamed = read_column_names(section);
  return Snapshot(problem.files["initial.file"] = section.require_path("file", ""), naming,
                  time ? std::optional(scope.number(time->source())) : std::nullopt,
                  problem.domain);
}

}  // namespace

void read_initial(Section& section, expr::Scope& scope, bool allow_missing, Problem& problem) {
  const std::optional<Snapshot> file = open_file(section, scope, problem);
  bool uses_file = false;
  for (const Field& field : problem.fields) {
    const int order = problem.time_orders[field.component];
    for (int n = 0; n < order; ++n) {
      const std::string name = problem.name_of(Symbol::field(field.component, along(expr::T, n)));
      const bool may_lack = problem.is_inverse() || (allow_missing && n > 0);
      std::vector<Real> parts = file ? from_file(*file, name, field, problem) : std::vector<Real>();
      uses_file |= !parts.empty();
      // A file, or "none", takes back what an extended config gives.
      const auto given = section.find(name);
      if (parts.empty() && given && given->node().value<std::string>() == "none") {
        if (!may_lack)
          given->fail(
              "is missing, which needs observations or pde.allow_missing_conditions = true");
      } else if (parts.empty() && (given || !may_lack)) {
        const std::string why =
            fmt::format("the equations are of order {} in time, so they need its initial value{}",
                        order, file ? ", and the file has no such column" : "");
        parts = from_expression(section.require(name, why), scope, field, problem);
      }
      for (int part = 0; part < std::ssize(parts); ++part) {
        problem.initial[Symbol::field(field.component + part, along(expr::T, n))] = parts[part];
      }
    }
  }
  if (file && !uses_file)
    section.require("file", "").fail("none of its columns is named as a field is");
  for (const GroundState& state : problem.ground_states) {
    const auto are_alike = [](double a, double b) { return (a > 0) == (b > 0); };
    if (std::ranges::equal(state.norms, problem.ground_states.front().norms, are_alike)) continue;
    throw InputError(fmt::format(
        "{}: {} has no partner; each field of a mixture must ask for as many different states",
        state.origin, state.name()));
  }
  section.finish();
}

}  // namespace tppinn::problem
