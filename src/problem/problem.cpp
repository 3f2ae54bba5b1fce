#include "tppinn/problem/problem.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "tppinn/expr/calculus.hpp"

namespace tppinn::problem {

double beside(const Interval& side, double place, bool is_above) {
  const double distance = 1e-13 * std::max(std::abs(side.lower), std::abs(side.upper));
  return is_above ? place + distance : place - distance;
}

std::vector<expr::Axis> Domain::axes() const {
  std::vector used(expr::all_axes.begin(), expr::all_axes.end());
  std::erase_if(used, [&](expr::Axis axis) { return axis != expr::T && box[axis].length() == 0; });
  return used;
}

std::vector<expr::Axis> Domain::space_axes() const {
  std::vector<expr::Axis> used = axes();
  used.pop_back();
  return used;
}

std::string GroundState::name() const {
  std::vector<std::string> calls;
  for (std::size_t n = 0; n < norms.size(); ++n) {
    if (norms[n] == 0) continue;
    calls.push_back(charges[n] == 0 ? fmt::format("ground_state({})", norms[n])
                                    : fmt::format("vortex_state({}, {})", norms[n], charges[n]));
  }
  return fmt::to_string(fmt::join(calls, " with "));
}

bool Problem::is_diffusive() const {
  for (const expr::Real residual : residuals()) {
    const std::vector<expr::Symbol> symbols = expr::fields_in({&residual, 1});
    for (const expr::Symbol& rate : symbols) {
      const auto diffuses = [&](expr::Axis axis) {
        return std::ranges::any_of(symbols, [&](const expr::Symbol& symbol) {
          const int order = symbol.order[axis];
          return symbol == expr::Symbol::field(rate.index, along(axis, order)) && order > 0 &&
                 order % 2 == 0;
        });
      };
      if (rate.order[expr::T] > 0 && !std::ranges::all_of(domain.space_axes(), diffuses))
        return false;
    }
  }
  return domain.dimensions() > 0 && std::ranges::max(time_orders) == 1;
}

bool Problem::floats(const Field& field) const {
  std::vector<expr::Real> all = residuals();
  for (const BoundaryCondition& condition : boundary)
    std::ranges::copy(condition.equation, std::back_inserter(all));
  std::vector<expr::Symbol> used = fields_in(all);
  for (const MeasuredBoundary& ends : measured)
    std::ranges::copy(ends.symbols, std::back_inserter(used));
  return time_orders[field.component] == 0 &&
         std::ranges::count(used, expr::Symbol::field(field.component)) == 0;
}

int Problem::components() const {
  return fields.empty() ? 0 : fields.back().component + fields.back().width();
}

const Field& Problem::field_of(int component) const {
  return *std::prev(std::ranges::upper_bound(fields, component, {}, &Field::component));
}

std::vector<expr::Real> Problem::residuals() const {
  std::vector<expr::Real> all;
  for (const Equation& equation : equations)
    all.insert(all.end(), equation.begin(), equation.end());
  return all;
}

std::vector<expr::Symbol> Problem::values() const {
  std::vector<expr::Symbol> symbols;
  symbols.reserve(components());
  for (int c = 0; c < components(); ++c) symbols.push_back(expr::Symbol::field(c));
  return symbols;
}

std::vector<expr::Symbol> Problem::state() const {
  std::vector<expr::Symbol> symbols;
  for (int c = 0; c < components(); ++c) {
    for (int n = 0; n < time_orders[c]; ++n)
      symbols.push_back(expr::Symbol::field(c, along(expr::T, n)));
  }
  return symbols;
}

int Problem::order(const Field& field, expr::Axis axis) const {
  int highest = 0;
  for (const expr::Symbol& symbol : fields_in(residuals())) {
    if (&field_of(symbol.index) == &field) highest = std::max(highest, symbol.order[axis]);
  }
  return highest;
}

std::vector<expr::Real> Problem::at_guesses(std::span<const expr::Real> expressions) const {
  return substitute(expressions, *graph, [&](const expr::Symbol& symbol) {
    return symbol.kind == expr::Symbol::Kind::Unknown
               ? std::optional(graph->constant(unknowns[symbol.index].guess))
               : std::nullopt;
  });
}

expr::Real Problem::initial_value(const expr::Symbol& symbol) const {
  expr::MultiIndex in_space = symbol.order;
  const int in_time = std::exchange(in_space[expr::T], 0);
  const auto given = initial.find(expr::Symbol::field(symbol.index, along(expr::T, in_time)));
  return given == initial.end() ? graph->constant(0) : derivative(given->second, in_space);
}

std::vector<expr::Real> Problem::on_initial_data(std::span<const expr::Real> expressions) const {
  return at_guesses(substitute(expressions, *graph, [&](const expr::Symbol& symbol) {
    return symbol.is_field() ? std::optional(initial_value(symbol)) : std::nullopt;
  }));
}

std::string Problem::name_of(const expr::Symbol& symbol) const {
  std::string suffix;
  for (const expr::Axis axis : expr::all_axes) {
    for (int n = 0; n < symbol.order[axis]; ++n) suffix += domain.names[axis];
  }
  return field_of(symbol.index).name + (suffix.empty() ? "" : "_") + suffix;
}

}  // namespace tppinn::problem
