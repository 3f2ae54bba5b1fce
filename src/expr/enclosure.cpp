#include "tppinn/expr/enclosure.hpp"

#include <algorithm>
#include <boost/numeric/interval.hpp>
#include <numeric>

namespace tppinn::expr {
namespace {

namespace intervals = boost::numeric::interval_lib;
// The bounds only steer refinement, so they need not be rounded outwards.
using Range = boost::numeric::interval<
    double,
    intervals::policies<intervals::save_state_nothing<intervals::rounded_transc_exact<double>>,
                        intervals::checking_base<double>>>;

// Two changes of sign that are closer than this part of the region cancel.
constexpr double least_gap = 1e-9;
// Enough for a hundred thousand changes. It ends the search where the bounds never narrow.
constexpr int most_looks = 4'000'000;

Range apply(Op op, const Range& a, const Range& b, bool is_same) {
  const bool is_finite = std::isfinite(width(a));
  switch (op) {
    case Op::Add: return a + b;
    case Op::Subtract: return a - b;
    case Op::Multiply: return is_same ? square(a) : a * b;
    case Op::Divide: return a / b;
    case Op::Power: {
      // A negative base has a whole exponent, which may be odd.
      const Range size = exp(b * log(abs(a)));
      return a.lower() >= 0 || std::fmod(b.lower(), 2) == 0 ? size : hull(-size, size);
    }
    case Op::Modulus: return sqrt(square(a) + square(b));
    case Op::Min: return min(a, b);
    case Op::Max: return max(a, b);
    case Op::Copy: return a;
    case Op::Negate: return -a;
    case Op::InverseOrZero: return 1.0 / a;
    case Op::Sqrt: return sqrt(a);
    case Op::Abs: return abs(a);
    case Op::Step: return {a.lower() >= 0 ? 1.0 : 0.0, a.upper() >= 0 ? 1.0 : 0.0};
    case Op::Exp: return exp(a);
    case Op::Log: return log(a);
    case Op::Sin: return is_finite ? sin(a) : Range(-1, 1);
    case Op::Cos: return is_finite ? cos(a) : Range(-1, 1);
    case Op::Tan: return is_finite ? tan(a) : Range::whole();
    case Op::Sinh: return sinh(a);
    case Op::Cosh: return cosh(a);
    case Op::Tanh: return tanh(a);
    case Op::Sech: return 1.0 / cosh(a);
    case Op::Atan: return atan(a);
    case Op::Erf: return {std::erf(a.lower()), std::erf(a.upper())};
    default: return Range::whole();
  }
}

std::vector<Symbol> coordinates() {
  std::vector<Symbol> symbols;
  std::ranges::transform(all_axes, std::back_inserter(symbols), Symbol::coordinate);
  return symbols;
}

}  // namespace

Enclosure::Enclosure(Real expression) : tape_(coordinates(), {&expression, 1}) {}

std::pair<double, double> Enclosure::over(const Region& region) const {
  std::vector<Range> registers(tape_.registers());
  for (const Axis axis : all_axes) registers[axis] = {region[axis].first, region[axis].second};
  const auto ends = [&](int n) { return std::pair(registers[n].lower(), registers[n].upper()); };
  for (std::size_t position = 0; position < tape_.program().size(); ++position) {
    const Instruction& step = tape_.program()[position];
    Range value = step.op == Op::Constant ? Range(step.constant)
                                          : apply(step.op, registers[step.left],
                                                  registers[step.right], step.left == step.right);
    if (step.spline != nullptr) {
      if (const Lookup& lookup = tape_.lookups().at(position); lookup.orders == Table::Orders{}) {
        const auto [least, most] =
            lookup.spline->range({ends(step.left), ends(step.right), ends(step.third)});
        value = {least, most};
      }
    }
    registers[step.result] = empty(value) ? Range::whole() : value;
  }
  return ends(axis_count);
}

std::optional<Axis> sole_coordinate(Real expression) {
  const std::vector<Symbol> symbols = symbols_in({&expression, 1});
  if (symbols.size() != 1 || symbols.front().kind != Symbol::Kind::Coordinate) return std::nullopt;
  return static_cast<Axis>(symbols.front().index);
}

std::vector<double> sign_changes(Real expression, const Region& region) {
  const Axis axis = sole_coordinate(expression).value_or(T);
  const Enclosure enclosure(expression);
  const auto over = [&](double lower, double upper) {
    Region part = region;
    part[axis] = {lower, upper};
    return enclosure.over(part);
  };
  const auto at = [&](double place) { return over(place, place).first; };
  const auto [first, last] = region[axis];
  const double gap = least_gap * (last - first);

  std::vector<double> places;
  std::vector brackets{region[axis]};
  for (int looks = 0; !brackets.empty() && looks < most_looks; ++looks) {
    const auto [lower, upper] = brackets.back();
    brackets.pop_back();
    const auto [least, most] = over(lower, upper);
    if (least >= 0 || most < 0) continue;
    if (upper - lower <= gap && (at(lower) < 0) == (at(upper) < 0)) continue;
    const double middle = std::midpoint(lower, upper);
    if (upper - lower > gap * least_gap && middle != lower && middle != upper) {
      brackets.insert(brackets.end(), {{middle, upper}, {lower, middle}});
    } else if (lower > first + gap && upper < last - gap) {
      places.push_back(at(lower) == 0 ? lower : upper);
    }
  }
  return places;
}

}  // namespace tppinn::expr
