#include "tppinn/problem/features.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>

#include "problem/box.hpp"

namespace tppinn::problem {
namespace {

using expr::Op;
using expr::Real;

// A half of a box that has this much of its variation holds the feature, and one that has less than
// `left_out` of it does not.
constexpr double held = 0.9;
constexpr double left_out = 0.5;
constexpr int hiding_halvings = 3;
// Halvings that leave a feature in both halves, as in a train of pulses or along a moving one.
constexpr int most_idle_halvings = 24;
// Of a function's range: a pulse's tail below this, and a sliver of a curved region, do not count.
constexpr double faint = 1e-10;
constexpr double sliver = 0.5;
// The same for measured values, whose last digit makes little steps everywhere.
constexpr double faint_in_a_table = 1e-3;
// Of a coordinate's size: places that are closer than this are one.
constexpr double place_rounding = 1e-13;
constexpr int end_bisections = 6;

double resolution(const Interval& side) {
  return place_rounding * std::max(std::abs(side.lower), std::abs(side.upper));
}

bool touch(const Box& a, const Box& b) {
  return std::ranges::all_of(expr::all_axes, [&](expr::Axis axis) {
    return a[axis].lower <= b[axis].upper && b[axis].lower <= a[axis].upper;
  });
}

bool has(Real expression, const std::function<bool(Real)>& is_sought) {
  return std::ranges::any_of(expr::subexpressions({&expression, 1}), is_sought);
}

/// The expressions at whose changes of sign a node jumps or has a kink.
std::vector<Real> levels_of(Real node) {
  if (node.op() == Op::Step || node.op() == Op::Abs) return {node.left()};
  if (node.op() == Op::Min || node.op() == Op::Max) return {node.left() - node.right()};
  if (node.op() != Op::Lookup || !node.lookup().spline || node.is_trained()) return {};
  std::vector<Real> levels;
  for (int n = 0; const Real argument : node.operands()) {
    for (const double corner : node.lookup().spline->corners(n++))
      levels.push_back(argument - corner);
  }
  return levels;
}

/// Sums, products and waves make no feature narrower than those of their parts. These can.
std::optional<Real> peak_of(Real node) {
  const auto is_square = [](Real part) {
    return part.op() == Op::Multiply && part.left() == part.right();
  };
  switch (node.op()) {
    case Op::Exp:
    case Op::Sech:
    case Op::Tanh:
    case Op::Atan:
    case Op::Erf:
    case Op::Power: return node;
    case Op::Divide: return node.graph->constant(1) / node.right();
    default: return is_square(node) && is_square(node.left()) ? std::optional(node) : std::nullopt;
  }
}

}  // namespace

Features::Features(const Problem& problem) {
  const Domain& domain = problem.domain;
  for (const double time : domain.breaks) jumps_.push_back({expr::T, time, domain.box});
  add(problem.residuals(), domain.box);
  for (const auto& [axis, is_upper, equation] : problem.boundary)
    add(equation, face_of(domain, axis, is_upper));
  std::vector<Real> initial;
  for (const auto& entry : problem.initial) initial.push_back(entry.second);
  add(initial, face_of(domain, expr::T, false));
}

Features::Features(std::span<const Real> expressions, const Box& support) {
  add(expressions, support);
}

void Features::add(std::span<const Real> expressions, const Box& support) {
  const auto is_table = [](Real node) { return node.op() == Op::Lookup && node.lookup().table; };
  const auto is_loose_step = [](Real node) {
    return node.op() == Op::Step && !sole_coordinate(node.left());
  };
  std::vector<Real> seen;
  const auto is_new = [&](Real part) {
    if (part.is_trained() || part.constant() || std::ranges::count(seen, part) > 0) return false;
    seen.push_back(part);
    return !has(part, is_table);
  };
  for (const Real node : expr::subexpressions(expressions)) {
    if (const auto peak = peak_of(node); peak && is_new(*peak) && !has(*peak, is_loose_step))
      add_probe(*peak, support, faint, node.op() == Op::Exp ? 1 : INFINITY);
    for (const Real level : levels_of(node)) {
      if (!is_new(level)) continue;
      if (const auto axis = sole_coordinate(level)) {
        for (const double place : sign_changes(level, region_of(support)))
          jumps_.push_back({*axis, place, support});
      } else if (!has(level, is_loose_step)) {
        for (const Real side : {level, -level})
          add_probe(apply(Op::Max, side, node.graph->constant(0)), support, sliver, INFINITY);
      }
    }
  }
  for (const Real node : splines_in(expressions)) {
    const Real values = node.graph->look_up({.spline = node.lookup().spline}, node.operands());
    if (is_new(values)) add_probe(values, support, faint_in_a_table, INFINITY);
  }
}

void Features::add_probe(Real function, const Box& support, double negligible, double most_range) {
  Probe probe{expr::Enclosure(function), support, {}, 0};
  for (const expr::Symbol& symbol : expr::symbols_in({&function, 1}))
    probe.axes[symbol.index] = support[symbol.index].length() > 0;
  probe.negligible = negligible * std::min(probe.enclosure.width(region_of(support)), most_range);
  if (probe.axes.any() && std::isfinite(probe.negligible)) probes_.push_back(std::move(probe));
}

// It closes in on the variation, half by half, in the angles whose cosines are the places.
Axes Features::Probe::hidden_in(const Box& cell) const {
  const auto variation = [&](const Box& angles) {
    expr::Region region = region_of(support);
    for (const expr::Axis axis : expr::all_axes) {
      if (!axes[axis]) continue;
      // The cell's faces may be jumps.
      const double half = std::max(0.0, (cell[axis].length() / 2) - resolution(cell[axis]));
      region[axis] = {cell[axis].middle() - (half * std::cos(angles[axis].lower)),
                      cell[axis].middle() - (half * std::cos(angles[axis].upper))};
    }
    return enclosure.width(region);
  };
  Box angles;
  angles.fill({0, std::numbers::pi});
  const double whole = variation(angles);
  Axes hidden;
  if (!(whole > negligible && std::isfinite(whole))) return hidden;

  std::array<int, expr::axis_count> halvings{};
  for (int idle = 0; idle < most_idle_halvings && hidden != axes;) {
    std::optional<Box> fallback;
    bool has_closed_in = false;
    bool is_spread = false;
    for (const expr::Axis axis : expr::all_axes) {
      if (!axes[axis] || hidden[axis]) continue;
      std::array halves{angles, angles};
      halves[0][axis].upper = halves[1][axis].lower = angles[axis].middle();
      const std::array parts{variation(halves[0]), variation(halves[1])};
      const int more = parts[1] > parts[0] ? 1 : 0;
      if (parts[more] < held * whole) {
        is_spread = true;
      } else if (parts[1 - more] < left_out * whole) {
        angles = halves[more];
        hidden[axis] = ++halvings[axis] == hiding_halvings;
        has_closed_in = true;
      } else {
        fallback = halves[more];
      }
    }
    if (has_closed_in) continue;
    if (is_spread || !fallback) break;
    angles = *fallback;
    ++idle;
  }
  return hidden;
}

Features::Marks Features::hiding(const Box& box, const Cuts& cuts) const {
  Cuts edges;
  Marks marks;
  for (const expr::Axis axis : expr::all_axes) {
    edges[axis] = edges_of(box[axis], cuts[axis]);
    marks[axis].resize(cuts[axis].size() + 1);
  }
  for (const Probe& probe : probes_) {
    if (!touch(box, probe.support)) continue;
    const auto strips = [&](int axis) { return probe.axes[axis] ? marks[axis].size() : 1; };
    std::array<std::size_t, expr::axis_count> strip{};
    while (strip[expr::T] < strips(expr::T)) {
      Box cell;
      for (const expr::Axis axis : expr::all_axes)
        cell[axis] = {edges[axis][strip[axis]], edges[axis][strip[axis] + 1]};
      const Axes hidden = probe.hidden_in(cell);
      for (const expr::Axis axis : expr::all_axes) {
        if (hidden[axis] && cell[axis].length() > 16 * resolution(probe.support[axis]))
          marks[axis][strip[axis]] = true;
      }
      for (int axis = 0; ++strip[axis] == strips(axis) && axis != expr::T; ++axis) strip[axis] = 0;
    }
  }
  return marks;
}

std::vector<double> Features::jumps(const Box& box, expr::Axis axis) const {
  const double apart = resolution(box[axis]);
  std::vector<double> places;
  for (const Jump& jump : jumps_) {
    if (jump.axis == axis && jump.place > box[axis].lower + apart &&
        jump.place < box[axis].upper - apart && touch(box, jump.support)) {
      places.push_back(jump.place);
    }
  }
  std::ranges::sort(places);
  const auto is_same = [&](double a, double b) { return b - a <= apart; };
  places.erase(std::ranges::unique(places, is_same).begin(), places.end());
  return places;
}

Cuts Features::resolve(const Box& box, Cuts cuts, Axes axes, Index most) const {
  for (const expr::Axis axis : expr::all_axes) {
    if (axes[axis]) cuts[axis] = pin(box[axis], cuts[axis], jumps(box, axis));
  }
  for (;;) {
    const Marks marks = hiding(box, cuts);
    Cuts finer = cuts;
    Index cells = 1;
    for (const expr::Axis axis : expr::all_axes) {
      const std::vector<double> edges = edges_of(box[axis], cuts[axis]);
      for (std::size_t n = 0; n < marks[axis].size(); ++n) {
        if (axes[axis] && marks[axis][n])
          finer[axis].push_back(std::midpoint(edges[n], edges[n + 1]));
      }
      std::ranges::sort(finer[axis]);
      cells *= std::ssize(finer[axis]) + 1;
    }
    if (finer == cuts || cells > most) return cuts;
    cuts = std::move(finer);
  }
}

double Features::clear_until(Box box, const Cuts& cuts) const {
  Interval& time = box[expr::T];
  if (const std::vector<double> ahead = jumps(box, expr::T); !ahead.empty())
    time.upper = ahead.front();
  const auto hides = [&](double end) {
    time.upper = end;
    return static_cast<bool>(hiding(box, cuts)[expr::T].front());
  };
  double late = time.upper;
  double early = late;
  while (hides(early)) late = std::exchange(early, time.middle());
  for (int n = 0; n < end_bisections && early < late; ++n) {
    const double middle = std::midpoint(early, late);
    (hides(middle) ? late : early) = middle;
  }
  return early;
}

std::vector<double> pin(const Interval& side, std::vector<double> cuts,
                        const std::vector<double>& places) {
  const std::vector<double> edges = edges_of(side, cuts);
  for (const double place : places) {
    const auto above = std::ranges::upper_bound(edges, place);
    const double third = (*above - *std::prev(above)) / 3;
    const double nearest = *above - place < third ? *above : *std::prev(above);
    if (std::abs(nearest - place) < third) std::erase(cuts, nearest);
  }
  cuts.insert(cuts.end(), places.begin(), places.end());
  std::ranges::sort(cuts);
  return cuts;
}

std::vector<double> edges_of(const Interval& side, const std::vector<double>& cuts) {
  std::vector edges{side.lower};
  std::ranges::copy(cuts, std::back_inserter(edges));
  edges.push_back(side.upper);
  return edges;
}

}  // namespace tppinn::problem
