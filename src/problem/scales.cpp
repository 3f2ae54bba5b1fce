#include "tppinn/problem/scales.hpp"

#include <algorithm>

#include "problem/box.hpp"
#include "tppinn/expr/calculus.hpp"
#include "tppinn/problem/grid.hpp"

namespace tppinn::problem {
namespace {

using expr::Real;
using expr::Symbol;

constexpr Index probes = 4096;

struct Size {
  double peak = 0;
  double rms = 0;
};

/// Of the vector of the expressions, over the points of a box where it is finite.
Size measure(std::span<const Real> expressions, const Box& box) {
  const auto points = Grid::cell_middles(box, probes).points();
  const auto values = evaluate_at(expressions, points);
  Size size;
  for (std::size_t p = 0; p < points[0].size(); ++p) {
    double square = 0;
    for (const expr::Column& column : values) square += column[p] * column[p];
    if (!std::isfinite(square)) continue;
    size.peak = std::max(size.peak, std::sqrt(square));
    size.rms += square / static_cast<double>(points[0].size());
  }
  size.rms = std::sqrt(size.rms);
  return size;
}

Box at_start(const Domain& domain) { return face_of(domain, expr::T, false); }

Box face_of(const Domain& domain, const BoundaryCondition& condition) {
  return face_of(domain, condition.axis, condition.is_upper);
}

std::vector<Real> without_fields(const Problem& problem, std::span<const Real> expressions) {
  return problem.at_guesses(substitute(expressions, *problem.graph, [&](const Symbol& symbol) {
    return symbol.is_field() ? std::optional(problem.graph->constant(0)) : std::nullopt;
  }));
}

std::map<Symbol, double> sensitivity(const Problem& problem, const Equation& equation,
                                     const std::vector<Symbol>& symbols, const Box& box) {
  std::map<Symbol, double> result;
  double total = 0;
  for (const Symbol& symbol : symbols) {
    std::vector<Real> slopes;
    for (const Real part : equation) slopes.push_back(partial(part, symbol));
    total += result[symbol] = measure(problem.on_initial_data(slopes), box).rms /
                              std::sqrt(static_cast<double>(equation.size()));
  }
  // Such as u * u_t on u = 0: there is nothing to go by but the user's units.
  if (total == 0) {
    for (auto& entry : result) entry.second = 1;
  }
  return result;
}

/// The equation's highest time derivatives; all its symbols if it is a constraint that has none.
std::vector<Symbol> leading_symbols(const Problem& problem, const Equation& equation) {
  std::vector<Symbol> all = fields_in(equation);
  std::vector<Symbol> leading;
  std::ranges::copy_if(all, std::back_inserter(leading), [&](const Symbol& symbol) {
    return symbol.order[expr::T] > 0 && symbol.order[expr::T] == problem.time_orders[symbol.index];
  });
  return leading.empty() ? all : leading;
}

std::vector<Real> initial_parts(const Problem& problem, const Field& field,
                                const expr::MultiIndex& order) {
  std::vector<Real> parts;
  parts.reserve(field.width());
  for (int n = 0; n < field.width(); ++n) {
    parts.push_back(problem.graph->variable(Symbol::field(field.component + n, order)));
  }
  return problem.on_initial_data(parts);
}

}  // namespace

Scales::Scales(const Problem& problem) {
  for (const Equation& equation : problem.equations) {
    equations_.push_back(
        sensitivity(problem, equation, leading_symbols(problem, equation), problem.domain.box));
    couplings_.push_back(sensitivity(problem, equation, fields_in(equation), problem.domain.box));
  }
  for (const BoundaryCondition& condition : problem.boundary) {
    conditions_.push_back(sensitivity(problem, condition.equation, fields_in(condition.equation),
                                      face_of(problem.domain, condition)));
  }
  measure_initial_data(problem);
  measure_drive(problem);
  measure_time(problem);
  measure_unknowns(problem);
}

void Scales::measure_initial_data(const Problem& problem) {
  const Box box = at_start(problem.domain);
  for (const expr::Axis axis : expr::all_axes)
    lengths_[axis] = problem.domain.box[axis].length() / 2;
  for (const Field& field : problem.fields) {
    const Size size = measure(initial_parts(problem, field, {}), box);
    amplitudes_.insert(amplitudes_.end(), field.width(), size.peak);
    if (size.peak == 0) continue;
    fullness_ = std::min(fullness_, size.rms / size.peak);
    for (const expr::Axis axis : problem.domain.space_axes()) {
      expr::MultiIndex order{};
      order[axis] = 1;
      lengths_[axis] = std::min(lengths_[axis],
                                size.rms / measure(initial_parts(problem, field, order), box).rms);
    }
  }
}

void Scales::measure_drive(const Problem& problem) {
  // How long a push lasts is not known yet; the drive's own variation in time bounds it.
  const std::vector<double> unit(problem.components(), 1);
  driven_.assign(problem.components(), 0);
  const auto drive = [&](const Equation& equation, const Sensitivity& sensitivity, const Box& box) {
    const std::vector<Real> source = without_fields(problem, equation);
    const Size size = measure(source, box);
    if (size.peak == 0) return;
    std::vector<Real> rates;
    for (const Real part : source) rates.push_back(derivative(part, expr::T));
    lengths_[expr::T] = std::min(time(), size.rms / measure(rates, box).rms);
    for (const auto& [symbol, slope] : sensitivity) {
      const Field& field = problem.field_of(symbol.index);
      for (int c = field.component; c < field.component + field.width(); ++c) {
        driven_[c] = std::max(driven_[c], size.peak / size_of(sensitivity, unit, time()));
      }
    }
  };
  for (std::size_t n = 0; n < conditions_.size(); ++n) {
    drive(problem.boundary[n].equation, conditions_[n],
          face_of(problem.domain, problem.boundary[n]));
  }
  for (const Observations& observed : problem.observations) {
    const auto [least, most] = std::ranges::minmax(observed.rows.back());
    const auto symbols = expr::fields_in({&observed.quantity, 1});
    if (observed.quantity.op() != expr::Op::Variable || symbols.front().order != expr::MultiIndex{})
      continue;
    const Field& field = problem.field_of(symbols.front().index);
    for (int c = field.component; c < field.component + field.width(); ++c) {
      driven_[c] = std::max({driven_[c], -least, most});
    }
  }
  if (std::ranges::max(amplitudes_) == 0) {
    for (std::size_t n = 0; n < equations_.size(); ++n)
      drive(problem.equations[n], equations_[n], problem.domain.box);
  }

  for (const Field& field : problem.fields) {
    const double pushed =
        measure(initial_parts(problem, field, along(expr::T, 1)), at_start(problem.domain)).peak;
    for (int c = field.component; c < field.component + field.width(); ++c) {
      amplitudes_[c] = std::max(amplitudes_[c], driven_[c]);
      if (amplitudes_[c] == 0) amplitudes_[c] = pushed * time();
    }
  }
  // A field that starts from nothing is fed by the others.
  const double largest = std::ranges::max(amplitudes_);
  std::ranges::replace(amplitudes_, 0, largest > 0 ? largest : 1);
}

void Scales::measure_time(const Problem& problem) {
  const Box box = at_start(problem.domain);
  for (std::size_t n = 0; n < equations_.size(); ++n) {
    // With its leading terms left out, the residual is what they must balance.
    int order = 0;
    for (const auto& entry : equations_[n]) order = std::max(order, entry.first.order[expr::T]);
    if (order == 0) continue;
    const double push = measure(problem.on_initial_data(problem.equations[n]), box).rms;
    const double inertia = fullness_ * equation_size(n, amplitudes_, 1);
    lengths_[expr::T] = std::min(time(), std::pow(inertia / push, 1.0 / order));
  }
}

// The guess, or else the value at which the unknown's terms would match the time derivatives.
void Scales::measure_unknowns(const Problem& problem) {
  for (int k = 0; k < std::ssize(problem.unknowns); ++k) {
    double effect = 0;
    for (std::size_t n = 0; n < equations_.size(); ++n) {
      std::vector<Real> slopes;
      for (const Real part : problem.equations[n])
        slopes.push_back(partial(part, Symbol::unknown(k)));
      slopes = substitute(slopes, *problem.graph, [&](const Symbol& symbol) {
        return symbol.is_field()
                   ? std::optional(problem.graph->constant(size_of(symbol, amplitudes_, time())))
                   : std::nullopt;
      });
      effect = std::max(effect, measure(problem.at_guesses(slopes), problem.domain.box).peak /
                                    equation_size(n, amplitudes_, time()));
    }
    const double guess = std::abs(problem.unknowns[k].guess);
    unknowns_.push_back(guess > 0 ? guess : effect > 0 ? 1 / effect : 1);
  }
}

double Scales::stiffness(expr::Axis axis, double length, const std::vector<double>& amplitudes,
                         double time) const {
  double most = 0;
  for (std::size_t n = 0; n < couplings_.size(); ++n) {
    Sensitivity along;
    for (const auto& [symbol, slope] : couplings_[n]) {
      const int order = symbol.order[axis];
      if (order > 0) along[symbol] = slope * std::pow(lengths_[axis] / length, order);
    }
    most = std::max(most, size_of(along, amplitudes, time) / equation_size(n, amplitudes, time));
  }
  return most;
}

double Scales::size_of(const Symbol& symbol, const std::vector<double>& amplitudes,
                       double time) const {
  double size = amplitudes[symbol.index];
  for (const expr::Axis axis : expr::all_axes)
    size /= std::pow(axis == expr::T ? time : lengths_[axis], symbol.order[axis]);
  return size;
}

double Scales::size_of(const Sensitivity& sensitivity, const std::vector<double>& amplitudes,
                       double time) const {
  double size = 0;
  for (const auto& [symbol, slope] : sensitivity)
    size = std::hypot(size, slope * size_of(symbol, amplitudes, time));
  return size;
}

double Scales::equation_size(std::size_t n, const std::vector<double>& amplitudes,
                             double time) const {
  return size_of(equations_[n], amplitudes, time);
}

double Scales::condition_size(std::size_t n, const std::vector<double>& amplitudes,
                              double time) const {
  return size_of(conditions_[n], amplitudes, time);
}

}  // namespace tppinn::problem
