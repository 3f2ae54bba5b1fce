#include "problem/face.hpp"

#include <algorithm>
#include <set>

#include "tppinn/expr/calculus.hpp"
#include "tppinn/problem/grid.hpp"

namespace tppinn::problem {
namespace {

using expr::Column;
using expr::Real;
using expr::Symbol;

constexpr Index face_probes = 256;
constexpr std::size_t samples_per_pattern = 3;
// As a fraction of an axis: just off a face, or just after the start, where 1/x and 1/t are finite.
constexpr double just_inside = 1e-9;
// As fractions of a coefficient's largest value: the rounding of sin(pi), and the tail of initial
// data, whose sign says nothing of the solution's.
constexpr double vanishing = 1e-12;
constexpr double tail = 1e-6;

Real with_fields(Real expression, const expr::Replacement& value_of) {
  return substitute(expression, [&](const Symbol& symbol) {
    return symbol.is_field() ? value_of(symbol) : std::nullopt;
  });
}

/// The values that conditions such as `u = sin(t)` give.
std::map<Symbol, Real> values_set_by(const std::vector<Real>& conditions) {
  std::map<Symbol, Real> values;
  for (const Real condition : conditions) {
    const std::vector<Symbol> symbols = expr::fields_in({&condition, 1});
    if (symbols.size() != 1) continue;
    const Real slope = partial(condition, symbols.front());
    const Real rest = with_fields(condition, [&](auto&) { return condition.graph->constant(0); });
    if (!slope.is_trained()) values.emplace(symbols.front(), -rest / slope);
  }
  return values;
}

double largest_finite(const Column& values) {
  double largest = 0;
  for (const double value : values) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  return largest;
}

/// Row `n` of the columns.
std::vector<double> across(const std::vector<Column>& columns, std::size_t n) {
  std::vector<double> row;
  for (const Column& column : columns) row.push_back(column[n]);
  return row;
}

/// Some points of each pattern of signs, spread over those that have it, and no two alike.
std::vector<std::size_t> representatives(const std::vector<Column>& coefficients) {
  std::map<std::string, std::vector<std::size_t>> by_pattern;
  for (std::size_t n = 0; n < coefficients.front().size(); ++n) {
    std::string signs;
    for (const Column& values : coefficients)
      signs += values[n] > 0 ? '+' : values[n] < 0 ? '-' : '0';
    by_pattern[signs].push_back(n);
  }
  std::vector<std::size_t> chosen;
  for (const auto& [signs, members] : by_pattern) {
    for (std::size_t m = 0; m < samples_per_pattern; ++m) {
      const std::size_t n = members[(2 * m + 1) * members.size() / (2 * samples_per_pattern)];
      const auto differs = [&](const Column& values) {
        return std::abs(values[n] - values[chosen.back()]) > 0;
      };
      if (m == 0 || std::ranges::any_of(coefficients, differs)) chosen.push_back(n);
    }
  }
  return chosen;
}

}  // namespace

Face::Face(const Problem& problem, expr::Axis normal, bool is_upper)
    : problem_(problem), normal_(normal), is_upper_(is_upper) {
  linearise();
  imply_regularity();
  imply_outlet();
}

void Face::linearise() {
  const std::vector<Real> residuals = problem_.residuals();
  std::vector<Real> written;
  for (const BoundaryCondition& condition : problem_.boundary) {
    if (condition.axis == normal_ && condition.is_upper == is_upper_)
      std::ranges::copy(condition.equation, std::back_inserter(written));
  }
  const auto inward_slope = [&](const Term& term, const std::vector<Real>& rows) {
    const Real slope = partial(rows[term.row], term.symbol);
    return is_upper_ && term.symbol.order[normal_] % 2 == 1 ? -slope : slope;
  };
  const std::map<Symbol, Real> set = values_set_by(written);
  equations_ = terms_of(residuals);
  for (const Term& term : equations_) {
    slopes_.push_back(with_fields(inward_slope(term, residuals), [&](const Symbol& symbol) {
      return set.contains(symbol) ? std::optional(set.at(symbol)) : std::nullopt;
    }));
  }
  conditions_ = terms_of(written);
  for (const Term& term : conditions_) {
    const Real slope = inward_slope(term, written);
    slopes_.push_back(slope.is_trained() ? problem_.graph->constant(std::nan("")) : slope);
  }
}

// Beside the axis of u_xx + (c/x) u_x, the second solution is x^(1 - c) or log(x). From c = 1 on it
// is unbounded, which rules it out as u_x = 0 would.
void Face::imply_regularity() {
  const double distance = just_inside * problem_.domain.box[normal_].length();
  Box box = box_at(true);
  box[normal_].lower = box[normal_].upper += is_upper_ ? -distance : distance;
  const std::vector<Column> values =
      evaluate_at(with_state(slopes_, true), Grid::cell_middles(box, 1).points());
  for (std::size_t low = 0; low < equations_.size(); ++low) {
    const Symbol symbol = equations_[low].symbol;
    Term next = equations_[low];
    ++next.symbol.order[normal_];
    const std::size_t high = std::ranges::find(equations_, next) - equations_.begin();
    if (high == equations_.size() || expr::total_order(symbol.order) > symbol.order[normal_])
      continue;
    const double c = distance * values[low].front() / values[high].front();
    if (std::isfinite(c) && c > 1 - tail) implied_.push_back(symbol);
  }
}

// A pressure is a field that only enforces a constraint. Where it is given the flow is left to
// itself, as is usual: that stands for the normal derivatives of the constrained velocities.
void Face::imply_outlet() {
  std::set<int> constrained;
  for (const Term& term : equations_) {
    if (is_constraint(term.row, equations_)) constrained.insert(term.symbol.index);
  }
  const auto is_pressure = [&](const Term& term) {
    const int component = term.symbol.index;
    return term.symbol == Symbol::field(component) && problem_.time_orders[component] == 0 &&
           !constrained.contains(component);
  };
  if (std::ranges::none_of(conditions_, is_pressure)) return;
  expr::MultiIndex order{};
  order[normal_] = 1;
  for (const int component : constrained) implied_.push_back(Symbol::field(component, order));
}

Box Face::box_at(bool is_initial) const {
  Box box = face_of(problem_.domain, normal_, is_upper_);
  Interval& time = box[expr::T];
  if (is_initial) time.upper = time.lower += just_inside * time.length();
  return box;
}

std::vector<Real> Face::with_state(std::span<const Real> expressions, bool is_initial) const {
  return problem_.on_initial_data(
      substitute(expressions, *problem_.graph, [&](const Symbol& symbol) {
        expr::MultiIndex in_time{};
        in_time[expr::T] = symbol.order[expr::T];
        const bool is_given =
            is_initial && problem_.initial.contains(Symbol::field(symbol.index, in_time));
        return symbol.is_field() && !is_given
                   ? std::optional(problem_.graph->constant(std::nan("")))
                   : std::nullopt;
      }));
}

std::vector<Column> Face::coefficients_at(const std::vector<Column>& points,
                                          bool is_initial) const {
  const std::vector<Real> known = with_state(slopes_, is_initial);
  std::vector<Column> values = evaluate_at(known, points);
  Box inside = box_at(is_initial);
  inside[normal_] = problem_.domain.box[normal_];
  const std::vector<Column> within =
      evaluate_at(known, Grid::cell_middles(inside, face_probes).points());
  for (std::size_t n = 0; n < equations_.size(); ++n) {
    const double zero = (slopes_[n].is_trained() ? tail : vanishing) * largest_finite(within[n]);
    std::ranges::replace_if(values[n], [&](double value) { return std::abs(value) < zero; }, 0);
  }
  return values;
}

FrozenProblem Face::freeze(const std::vector<double>& coefficients) const {
  FrozenProblem frozen{problem_.components(), normal_, {}, {}};
  for (std::size_t n = 0; n < coefficients.size(); ++n) {
    if (coefficients[n] == 0 && !slopes_[n].is_trained()) continue;
    const bool is_equation = n < equations_.size();
    const Term& term = is_equation ? equations_[n] : conditions_[n - equations_.size()];
    (is_equation ? frozen.equations : frozen.conditions)
        .push_back({term.row, term.symbol, coefficients[n]});
  }
  int row = conditions_.empty() ? 0 : conditions_.back().row + 1;
  for (const Symbol& symbol : implied_) frozen.conditions.push_back({row++, symbol});
  return frozen;
}

std::vector<Face::Sample> Face::samples() const {
  std::vector<Sample> samples;
  for (const bool is_initial : {true, false}) {
    const std::vector<Column> points = Grid::cell_middles(box_at(is_initial), face_probes).points();
    const std::vector<Column> coefficients = coefficients_at(points, is_initial);
    for (const std::size_t n : representatives(coefficients)) {
      Sample sample{{}, is_initial, freeze(across(coefficients, n))};
      std::ranges::copy(across(points, n), sample.place.begin());
      samples.push_back(sample);
    }
  }
  return samples;
}

}  // namespace tppinn::problem
