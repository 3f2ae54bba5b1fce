// The coordinates and their domain, constants, functions and fields.
#include <fmt/format.h>

#include <algorithm>

#include "problem/readers.hpp"
#include "tppinn/expr/spelling.hpp"

namespace tppinn::problem {
namespace {

constexpr int max_components = 16;

/// Returns what reads each table.
std::vector<std::function<void()>> define_constants(Tables& tables,
                                                    const std::vector<std::string>& replaced,
                                                    expr::Scope& scope, Problem& problem) {
  for (const auto& [name, entry] : tables.constants.entries()) {
    if (std::ranges::count(replaced, name) == 0) scope.define_constant(name, entry.source());
  }
  std::vector<std::function<void()>> readers;
  for (const auto& [head, entry] : tables.functions.entries()) {
    if (entry.node().is_table()) {
      readers.push_back(read_table(tables, {head, entry.origin()}, scope, problem));
    } else {
      scope.define_function(head, entry.source());
    }
  }
  return readers;
}

/// The entries of the coordinates: those of space in the order of their names, and then time.
std::array<std::optional<Entry>, expr::axis_count> read_coordinates(Section& section,
                                                                    Domain& domain) {
  std::array<std::optional<Entry>, expr::axis_count> bounds;
  bounds[expr::T] = section.require(domain.names[expr::T] = "t", "such as t = [0, 10]");
  for (int axis = 0; const auto& [name, entry] : section.entries()) {
    const auto starts_letter = [](char byte) { return (byte & 0xC0) != 0x80; };
    if (std::ranges::count_if(name, starts_letter) != 1) {
      entry.fail("unknown key" + expr::suggestion(name, {"breaks"}) +
                 "; a coordinate's name is one letter, such as x");
    }
    if (axis == expr::T) entry.fail("there may be three space coordinates");
    domain.names[axis] = name;
    bounds[axis++] = entry;
  }
  return bounds;
}

void read_domain(Tables& tables, expr::Scope& scope, Problem& problem, bool checks) {
  Domain& domain = problem.domain;
  const auto breaks = tables.domain.find("breaks");
  const auto bounds = read_coordinates(tables.domain, domain);
  for (const expr::Axis axis : expr::all_axes) {
    if (const auto& entry = bounds[axis])
      scope.define_coordinate(axis, {domain.names[axis], entry->origin()});
  }

  // The bounds may use constants, and an unknown function is a series over its bounds.
  std::vector<std::string> replaced;
  for (const auto& [key, entry] : Section(tables.unknowns).entries())
    replaced.push_back(name_of_unknown(key, entry));
  for (const auto& entry : Section(tables.parameters).entries()) replaced.push_back(entry.first);
  const auto table_readers = define_constants(tables, replaced, scope, problem);
  read_parameters(tables, scope, problem);
  for (const expr::Axis axis : expr::all_axes) {
    if (const auto& entry = bounds[axis])
      domain.box[axis] = read_interval(*entry, scope, axis == expr::T);
  }
  scope.set_domain(region_of(domain.box));
  read_unknowns(tables.unknowns, scope, problem);
  if (checks) {
    for (const auto& read : table_readers) read();
    scope.check_constants();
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
    if (std::ranges::count(std::array{"kind", "path", "tolerance", "reference", "observables",
                                      "invariants", "unknowns", "standard_errors", "file", "time"},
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

}  // namespace

Interval read_interval(const Entry& entry, expr::Scope& scope, bool is_time) {
  const auto ends = entry.list();
  if (ends.size() != 2) entry.must_be("[lower, upper]");
  const Interval interval{scope.number(ends[0].source()), scope.number(ends[1].source())};
  if (is_time && interval.length() < 0) {
    entry.fail(fmt::format(
        "time runs forward, from lower to upper. To go back from {0} to {1}, give [0, {2}] for the "
        "time before {0}: write {0} - t for t, and change the sign of each odd derivative by it",
        interval.lower, interval.upper, -interval.length()));
  }
  if (interval.length() <= 0 || !std::isfinite(interval.length())) {
    entry.must_be("[lower, upper], with lower below upper");
  }
  return interval;
}

void read_names(Tables& tables, expr::Scope& scope, Problem& problem, bool checks) {
  read_domain(tables, scope, problem, checks);
  read_fields(tables.pde, scope, problem);
}

}  // namespace tppinn::problem
