#include "tppinn/problem/scales.hpp"

#include <algorithm>
#include <numbers>

#include "problem/box.hpp"
#include "tppinn/expr/calculus.hpp"
#include "tppinn/problem/features.hpp"
#include "tppinn/problem/grid.hpp"

namespace tppinn::problem {
namespace {

using expr::Real;
using expr::Symbol;

constexpr Index probes = 4096;

// Cells that close in on narrow features, and the probes across each.
constexpr Index most_cells = 256;
constexpr double probes_across_a_cell = 4;
// Of a field's size. A departure below this is rounding.
constexpr double rounding = 1e-13;

struct Size {
  double peak = 0;
  double rms = 0;
};

struct Statistics : Size {
  double mean = 0;  // its modulus
  Size departure;   // from the mean
};

/// Even probes, and closer ones across narrow features; and the part of the box that each stands
/// for.
std::pair<Grid, Grid> probes_for(std::span<const Real> expressions, const Box& box) {
  const Cuts cuts = Features(expressions, box).resolve(box, {}, Axes().set(), most_cells);
  Grid places = Grid::cell_middles(box, probes);
  Grid shares;
  for (const expr::Axis axis : expr::all_axes) {
    const auto even = static_cast<double>(places.axes[axis].size());
    if (cuts[axis].empty()) {
      shares.axes[axis].assign(places.axes[axis].size(), 1 / even);
      continue;
    }
    places.axes[axis].clear();
    const std::vector<double> edges = edges_of(box[axis], cuts[axis]);
    for (std::size_t n = 1; n < edges.size(); ++n) {
      const double share = (edges[n] - edges[n - 1]) / box[axis].length();
      const double count = std::max(probes_across_a_cell, std::ceil(even * share));
      for (int k = 0; k < count; ++k) {
        places.axes[axis].push_back(std::lerp(edges[n - 1], edges[n], (k + 0.5) / count));
        shares.axes[axis].push_back(share / count);
      }
    }
  }
  return {places, shares};
}

/// Of the vector of the expressions, over the points of a box where it is finite.
Statistics measure(std::span<const Real> expressions, const Box& box) {
  const auto [places, shares] = probes_for(expressions, box);
  const auto values = evaluate_at(expressions, places.points());
  const auto factors = shares.points();
  const auto weight = [&](std::size_t p) {
    return factors[expr::X][p] * factors[expr::Y][p] * factors[expr::Z][p] * factors[expr::T][p];
  };
  const auto size_about = [&](const std::vector<double>& centre) {
    Size size;
    for (std::size_t p = 0; p < factors.front().size(); ++p) {
      double square = 0;
      for (std::size_t n = 0; n < values.size(); ++n)
        square += std::pow(values[n][p] - centre[n], 2);
      if (!std::isfinite(square)) continue;
      size.peak = std::max(size.peak, std::sqrt(square));
      size.rms += weight(p) * square;
    }
    return Size{size.peak, std::sqrt(size.rms)};
  };

  std::vector<double> means(values.size());
  Statistics found{size_about(means), 0, {}};
  for (std::size_t n = 0; n < values.size(); ++n) {
    // Summed about a value of its own, a constant has no rounding.
    const double first = std::isfinite(values[n].front()) ? values[n].front() : 0;
    for (std::size_t p = 0; p < values[n].size(); ++p)
      means[n] += std::isfinite(values[n][p]) ? weight(p) * (values[n][p] - first) : 0;
    found.mean = std::hypot(found.mean, means[n] += first);
  }
  found.departure = size_about(means);
  if (found.departure.peak < rounding * found.peak) found.departure = {};
  return found;
}

/// The time in which the expressions change by their own size.
double time_of(std::span<const Real> expressions, const Box& box) {
  std::vector<Real> rates;
  for (const Real part : expressions) rates.push_back(derivative(part, expr::T));
  const double rate = measure(rates, box).rms;
  return rate > 0 ? measure(expressions, box).rms / rate : INFINITY;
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

/// The least rate at which an equation of first order in time damps the one field that it leads
/// with.
double damping_of(const Problem& problem, const Equation& equation) {
  const std::vector<Symbol> leading = leading_symbols(problem, equation);
  if (leading.size() != 1 || leading.front().order != along(expr::T, 1)) return 0;
  const Real rate = partial(equation.front(), Symbol::field(leading.front().index)) /
                    partial(equation.front(), leading.front());
  const auto rates = evaluate_at(problem.on_initial_data({&rate, 1}),
                                 Grid::cell_middles(problem.domain.box, probes).points());
  return std::fmax(0, std::ranges::min(rates.front()));
}

/// The part that has derivatives along an axis, for waves that are so many times shorter.
std::map<Symbol, double> along_axis(const std::map<Symbol, double>& sensitivity, expr::Axis axis,
                                    double shorter) {
  std::map<Symbol, double> part;
  for (const auto& [symbol, slope] : sensitivity) {
    if (symbol.order[axis] > 0) part[symbol] = slope * std::pow(shorter, symbol.order[axis]);
  }
  return part;
}

/// Amplitudes of one for this field, and of zero for the others.
std::vector<double> unit_amplitude(const Problem& problem, const Field& field) {
  std::vector<double> unit(problem.components());
  std::fill_n(unit.begin() + field.component, field.width(), 1);
  return unit;
}

}  // namespace

Scales::Scales(const Problem& problem) {
  for (const Equation& equation : problem.equations) {
    equations_.push_back(
        sensitivity(problem, equation, leading_symbols(problem, equation), problem.domain.box));
    dampings_.push_back(damping_of(problem, equation));
    couplings_.push_back(sensitivity(problem, equation, fields_in(equation), problem.domain.box));
  }
  for (const BoundaryCondition& condition : problem.boundary) {
    conditions_.push_back(sensitivity(problem, condition.equation, fields_in(condition.equation),
                                      face_of(problem.domain, condition)));
  }
  measure_initial_data(problem);
  measure_boundaries(problem);
  measure_observations(problem);
  // Each round carries the drive one field further down a chain of couplings.
  for (std::size_t round = 0; round < problem.fields.size(); ++round) {
    for (const Field& field : problem.fields) {
      if (amplitudes_[field.component] == 0) measure_drive(problem, field);
    }
  }
  const double largest = std::ranges::max(amplitudes_);
  for (std::size_t c = 0; c < amplitudes_.size(); ++c) {
    if (amplitudes_[c] > 0) continue;
    amplitudes_[c] = driven_[c] = peaks_[c] > 0 ? peaks_[c] : largest > 0 ? largest : 1;
  }
  measure_time(problem);
  measure_unknowns(problem);
}

void Scales::measure_initial_data(const Problem& problem) {
  const Box box = at_start(problem.domain);
  for (const expr::Axis axis : expr::all_axes)
    lengths_[axis] = problem.domain.box[axis].length() / 2;
  driven_.assign(problem.components(), 0);
  for (const Field& field : problem.fields) {
    const Statistics size = measure(initial_parts(problem, field, {}), box);
    // A constant that the equations move, as they turn a uniform phase, is part of the signal.
    double drift = 0;
    for (std::size_t n = 0; n < equations_.size(); ++n) {
      const double inertia = size_of(equations_[n], unit_amplitude(problem, field), time());
      if (inertia == 0 || size.departure.peak == 0 ||
          size.peak <= riding_ratio * size.departure.peak)
        continue;
      drift = std::max(drift,
                       measure(problem.on_initial_data(problem.equations[n]), box).mean / inertia);
    }
    const double amplitude =
        std::min(size.peak, std::max(drift, riding_ratio * size.departure.peak));
    peaks_.insert(peaks_.end(), field.width(), size.peak);
    amplitudes_.insert(amplitudes_.end(), field.width(), amplitude);
    if (amplitude == 0) continue;
    const double rms = std::min(size.rms, std::max(drift, riding_ratio * size.departure.rms));
    fullness_ = std::min(fullness_, rms / amplitude);
    for (const expr::Axis axis : problem.domain.space_axes()) {
      lengths_[axis] = std::min(
          lengths_[axis], rms / measure(initial_parts(problem, field, along(axis, 1)), box).rms);
    }
  }
}

void Scales::raise(const Field& field, double drive) {
  if (!(std::isfinite(drive) && drive > rounding * peaks_[field.component])) return;
  for (int c = field.component; c < field.component + field.width(); ++c) {
    driven_[c] = std::max(driven_[c], drive);
    amplitudes_[c] = std::max(amplitudes_[c], drive);
  }
}

// A condition drives the fields as far as the initial data are from meeting it.
void Scales::measure_boundaries(const Problem& problem) {
  const std::vector<double> unit(problem.components(), 1);
  for (std::size_t n = 0; n < conditions_.size(); ++n) {
    const Box box = face_of(problem.domain, problem.boundary[n]);
    const std::vector<Real> source = without_fields(problem, problem.boundary[n].equation);
    const std::vector<Real> mismatch = problem.on_initial_data(problem.boundary[n].equation);
    const double push = std::min(measure(source, box).peak, measure(mismatch, box).peak);
    if (push == 0) continue;
    lengths_[expr::T] = std::min(time(), time_of(source, box));
    for (const auto& entry : conditions_[n])
      raise(problem.field_of(entry.first.index), push / size_of(conditions_[n], unit, time()));
  }
}

void Scales::measure_observations(const Problem& problem) {
  for (const Observations& observed : problem.observations) {
    const auto [least, most] = std::ranges::minmax(observed.rows.back());
    const auto symbols = expr::fields_in({&observed.quantity, 1});
    if (observed.quantity.op() != expr::Op::Variable || symbols.front().order != expr::MultiIndex{})
      continue;
    raise(problem.field_of(symbols.front().index),
          std::min(std::max(-least, most), riding_ratio * (most - least)));
  }
}

// The field grows until its own terms balance the others', in the equations that lead with it.
void Scales::measure_drive(const Problem& problem, const Field& field) {
  const std::vector<double> others = amplitudes_;
  const std::vector<double> unit = unit_amplitude(problem, field);
  const Box& box = problem.domain.box;
  const double speed =
      measure(initial_parts(problem, field, along(expr::T, 1)), at_start(problem.domain)).peak;
  for (std::size_t n = 0; n < equations_.size(); ++n) {
    const bool leads = size_of(equations_[n], unit, 1) > 0;
    if (!leads && problem.time_orders[field.component] > 0) continue;
    const std::vector<Real> source = problem.on_initial_data(problem.equations[n]);
    const double duration = std::min(time(), time_of(source, box));
    if (std::ranges::max(peaks_) == 0) lengths_[expr::T] = duration;
    const double push =
        std::max(measure(source, box).peak, size_of(couplings_[n], others, duration));
    const double resistance = size_of(couplings_[n], unit, duration);
    raise(field, push / resistance);
    if (speed > 0) {
      raise(field, speed * std::pow(size_of(equations_[n], unit, 1) / resistance,
                                    1.0 / problem.time_orders[field.component]));
    }
  }
}

void Scales::measure_time(const Problem& problem) {
  const Box box = at_start(problem.domain);
  double slowest = 0;
  for (std::size_t n = 0; n < equations_.size(); ++n) {
    // With its leading terms left out, the residual is what they must balance.
    int order = 0;
    for (const auto& entry : equations_[n]) order = std::max(order, entry.first.order[expr::T]);
    if (order == 0) continue;
    const double inertia = equation_size(n, amplitudes_, 1);
    const double push = measure(problem.on_initial_data(problem.equations[n]), box).rms;
    lengths_[expr::T] = std::min(time(), std::pow(fullness_ * inertia / push, 1.0 / order));
    const double stiffness = size_of(couplings_[n], amplitudes_, INFINITY);
    response_time_ = std::min(response_time_, std::pow(inertia / stiffness, 1.0 / order));
    for (const expr::Axis axis : problem.domain.space_axes()) {
      // The longest wave between a fixed end and a free one.
      const double length = problem.domain.box[axis].length() * 2 / std::numbers::pi;
      slowest = std::max(slowest,
                         inertia / size_of(along_axis(couplings_[n], axis, lengths_[axis] / length),
                                           amplitudes_, 1));
    }
  }
  if (problem.is_diffusive()) relaxation_time_ = slowest;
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
    const Sensitivity along = along_axis(couplings_[n], axis, lengths_[axis] / length);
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
