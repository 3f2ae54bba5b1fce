// Functions that come from data files.
#include <ATen/ops/cat.h>
#include <ATen/ops/ones_like.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "problem/gridded_rows.hpp"
#include "problem/readers.hpp"
#include "tppinn/problem/grid.hpp"

namespace tppinn::problem {
namespace {

using expr::Real;
using expr::Spline;

constexpr Index max_values = Index{1} << 24;
constexpr double range_probes = 1 << 14;

/// What the config says of a table, and the table once it has been read.
struct TableSource {
  std::filesystem::path path;
  Spline::Names names;
  io::Naming naming;
  std::optional<std::string> column;
  Spline::Interpolation interpolation;
  std::array<std::optional<expr::Axis>, 3> periodic_axes{};  // that the arguments are named after
  std::shared_ptr<const Spline> spline{};
};

/// The one named as the function, or else the only one beside the arguments.
std::string column_of_values(const io::DataFile& file, const Spline::Names& names) {
  if (file.find(names.function)) return names.function;
  std::vector<std::string> others = file.names();
  for (const std::string& argument : names.arguments) std::erase(others, file.find(argument));
  std::erase_if(others,
                [&](const std::string& name) { return name.empty() || file.is_text(name); });
  if (others.empty()) file.fail("it has the arguments, and no column of values");
  if (others.size() == 1) return others.front();
  file.fail(
      fmt::format(R"(which of {:.200} is '{}'? Beside its file, add such as column = "{:.60}")",
                  fmt::to_string(fmt::join(others, ", ")), names.function, others.front()));
}

/// A periodic grid leaves out its upper end, where the values are those at the lower.
void close_period(std::vector<double>& places, Tensor& values, Index dimension, double period) {
  const double gap = places.front() + period - places.back();
  const double last_cell = places.back() - places[places.size() - 2];
  if (gap <= same_place * period || gap > last_cell + (same_place * period)) return;
  places.push_back(places.front() + period);
  values = at::cat({values, values.narrow(dimension, 0, 1)}, dimension);
}

std::shared_ptr<const Spline> load(const TableSource& source, const Domain& domain) {
  const auto file = io::DataFile::open(source.path, source.naming);
  const std::vector<std::string>& arguments = source.names.arguments;
  const std::string column = source.column ? *source.column : column_of_values(*file, source.names);
  const Tensor all = file->column_with_gaps(column);
  if (all.numel() > max_values) file->fail(fmt::format("a table may have {} values", max_values));
  // A gap in a log is bridged. One in a grid is a fault.
  const GriddedRows rows(*file, arguments,
                         arguments.size() == 1 ? all.isfinite() : at::ones_like(all));

  expr::Table table{rows.axes()};
  Tensor values =
      rows.values(column).view({std::ssize(table.axes[2].places), std::ssize(table.axes[1].places),
                                std::ssize(table.axes[0].places)});
  for (Index n = 0; n < std::ssize(arguments); ++n) {
    std::vector<double>& places = table.axes[n].places;
    if (places.size() < 2)
      file->fail(fmt::format("{} is given at fewer than two values of {}", column, arguments[n]));
    if (const auto axis = source.periodic_axes[n])
      close_period(places, values, 2 - n, domain.box[*axis].length());
  }
  table.values = compute::to_vector(values);
  return std::make_shared<Spline>(std::move(table), source.interpolation, source.names);
}

TableSource read_source(Tables& tables, const expr::Source& signature, const Domain& domain) {
  const auto [name, arguments] = read_signature(signature);
  if (arguments.empty() || arguments.size() > 3)
    throw InputError(signature.origin + ": a table has one to three arguments");
  Section section = tables.functions.section(signature.text);
  TableSource source{
      .path = section.require_path("file", "the table of values"),
      .names = {.function = name, .file = {}, .arguments = arguments},
      .naming = {.coordinates = arguments,
                 .taken = {name},
                 .renamed = read_column_names(section),
                 .key = "columns",
                 .values = {name}},
      .column = {},
      .interpolation = static_cast<Spline::Interpolation>(
          section.get("interpolation", "auto").choice(std::array{"auto", "spline", "linear"}))};
  if (const auto column = section.find("column")) {
    source.column = column->source().text;
    source.naming.taken.push_back(*source.column);
    source.naming.values.clear();
  }
  section.finish();
  source.names.file = source.path.filename().string();
  for (std::size_t n = 0; n < arguments.size(); ++n) {
    const auto axis = std::ranges::find(domain.names, arguments[n]) - domain.names.begin();
    if (axis >= expr::T) continue;
    if (const auto periodic = Section(tables.boundary).section(arguments[n]).find("periodic");
        periodic && periodic->flag()) {
      source.periodic_axes[n] = static_cast<expr::Axis>(axis);
    }
  }
  return source;
}

/// Evenly spaced, with the box's faces among them.
std::vector<expr::Column> probes_of(const Box& box, Real argument) {
  const std::vector<expr::Symbol> symbols = expr::symbols_in({&argument, 1});
  const auto count =
      static_cast<Index>(std::pow(range_probes, 1.0 / static_cast<double>(symbols.size())));
  Grid grid;
  for (const expr::Axis axis : expr::all_axes) {
    const bool varies = std::ranges::count(symbols, expr::Symbol::coordinate(axis)) > 0;
    grid.axes[axis] = evenly_spaced(box[axis], varies ? count | 1 : 1, false);
  }
  return grid.points();
}

}  // namespace

std::map<std::string, std::string> read_column_names(Section& section) {
  std::map<std::string, std::string> names;
  for (const auto& [column, entry] : section.section("columns").entries())
    names[column] = entry.text();
  return names;
}

std::function<void()> read_table(Tables& tables, const expr::Source& signature, expr::Scope& scope,
                                 Problem& problem) {
  const auto source = std::make_shared<TableSource>(read_source(tables, signature, problem.domain));
  auto spline = [source, &problem] {
    problem.files[fmt::format("functions.{}.file", source->names.function)] = source->path;
    if (!source->spline) source->spline = load(*source, problem.domain);
    return source->spline;
  };
  scope.define_function(signature, [spline, &problem](const std::vector<expr::Value>& arguments) {
    std::array<Real, 3> place;
    place.fill(problem.graph->constant(0));
    for (int n = 0; n < std::ssize(arguments); ++n) {
      if (!arguments[n].im.is(0)) throw std::invalid_argument("a table's arguments must be real");
      place[n] = arguments[n].re;
      const auto value = place[n].constant();
      const std::string fault = value ? spline()->overreach(n, {*value, *value}, same_place) : "";
      if (!fault.empty()) throw std::invalid_argument(fault);
    }
    return expr::Value::real(problem.graph->look_up({.spline = spline()}, place));
  });
  return spline;
}

void check_table_uses(const std::string& origin, std::span<const Real> expressions,
                      const Box& box) {
  const auto fail = [&](const std::string& cause) { throw InputError(origin + ": " + cause); };
  for (const Real node : splines_in(expressions)) {
    const expr::Lookup lookup = node.lookup();
    if (lookup.spline->is_linear() && std::ranges::max(lookup.orders) > 1) {
      fail(fmt::format(
          "'{}' is interpolated by straight lines, so its second derivative would drop a delta at "
          R"(each point; give it more points, or interpolation = "spline")",
          lookup.spline->names().function));
    }
    for (int n = 0; n < 3; ++n) {
      const Real argument = node.operands()[n];
      if (argument.is_trained() || argument.constant()) continue;
      const auto [least, most] =
          std::ranges::minmax(evaluate_at({&argument, 1}, probes_of(box, argument)).front());
      if (const std::string fault = lookup.spline->overreach(n, {least, most}, same_place);
          !fault.empty()) {
        fail(fault);
      }
    }
  }
}

}  // namespace tppinn::problem
