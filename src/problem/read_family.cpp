// [parameters]: the constants that one model covers over ranges.
#include <fmt/ranges.h>

#include <bit>

#include "problem/readers.hpp"

namespace tppinn::problem {
namespace {

/// The middle; but a range about zero may have no solution to speak of there.
double typical(const Interval& range) {
  if (range.lower >= 0 || range.upper <= 0) return range.middle();
  return (range.upper >= -range.lower ? range.upper : range.lower) / 2;
}

}  // namespace

void read_parameters(Tables& tables, expr::Scope& scope, Problem& problem) {
  const auto entries = tables.parameters.entries();
  std::vector<Interval> ranges;
  for (const auto& [name, entry] : entries) {
    if (ranges.size() == compute::most_ranges)
      entry.fail(fmt::format("there may be {} parameters", compute::most_ranges));
    if (!tables.unknowns.empty() || !tables.observations.empty())
      entry.fail("an inverse problem is one problem, and can have no parameters");
    ranges.push_back(read_interval(entry, scope));
  }
  for (std::size_t n = 0; n < ranges.size(); ++n) {
    const auto& [name, entry] = entries[n];
    const bool is_symbol = problem.parameters.empty();
    if (is_symbol)
      problem.unknowns.push_back({.name = name, .guess = typical(ranges[n]), .range = ranges[n]});
    scope.define_unknown({name, entry.origin()},
                         is_symbol
                             ? problem.graph->variable(expr::Symbol::unknown(static_cast<int>(n)))
                             : problem.graph->constant(problem.parameters[n]));
  }
}

void check_family(const Tables& tables, const Problem& family) {
  const auto require = [&](bool holds, const char* cause) {
    if (!holds) throw InputError(fmt::format("{}: {}", tables.parameters.origin(), cause));
  };
  require(family.ground_states.empty(), "ground_state is of one problem, and not of a family");
  require(family.reference.kind != ReferenceSpec::Kind::File,
          "a reference file is of one problem, and not of a family");
  require(family.measured.empty(), "in a family, from_reference needs an exact solution");
  require(std::ranges::count(family.fields, "members", &Field::name) == 0,
          "a family's solution file already uses the name of the field 'members'");
}

// A network is worst at the corners of its ranges, or else where the solution changes fastest,
// which may be anywhere. Of more than four corners, every other one stands for all.
std::vector<std::vector<double>> sample_members(const std::vector<Unknown>& parameters) {
  constexpr std::array<std::array<double, compute::most_ranges>, 2> inside{
      {{0.21, 0.68, 0.87, 0.35}, {0.83, 0.27, 0.39, 0.76}}};
  std::vector<std::vector<double>> members;
  const auto add = [&](const auto& value_of) {
    std::vector<double>& values = members.emplace_back();
    for (const Unknown& parameter : parameters)
      values.push_back(value_of(parameter.range.value_or(Interval()), values.size()));
  };
  add([&](const Interval& range, std::size_t /*n*/) { return typical(range); });
  for (unsigned corner = 0; corner < 1U << parameters.size(); ++corner) {
    if (parameters.size() > 2 && std::popcount(corner) % 2 == 1) continue;
    add([&](const Interval& range, std::size_t n) {
      return (corner >> n) % 2 == 1 ? range.upper : range.lower;
    });
  }
  for (const auto& parts : inside) {
    add([&](const Interval& range, std::size_t n) {
      return std::lerp(range.lower, range.upper, parts[n]);
    });
  }
  return members;
}

std::string describe_member(const Family& family, const std::vector<double>& values) {
  std::vector<std::string> parts;
  for (const Unknown& parameter : family.problem.unknowns)
    parts.push_back(fmt::format("{} = {:.6g}", parameter.name, values[parts.size()]));
  return fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace tppinn::problem
