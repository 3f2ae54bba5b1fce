#include "tppinn/problem/grid.hpp"

#include <algorithm>

namespace tppinn::problem {

Grid Grid::cell_middles(const std::array<Interval, expr::axis_count>& box, Index count) {
  const auto dimensions = std::ranges::count_if(box, [](auto& side) { return side.length() > 0; });
  // An even number keeps the points off the middle, where a coefficient such as 1/x has its pole.
  const double root = std::pow(count, 1.0 / static_cast<double>(std::max<Index>(dimensions, 1)));
  const Index cells = compute::round_up(std::llround(root), 2);
  Grid grid;
  for (const expr::Axis axis : expr::all_axes) {
    const auto [lower, upper] = box[axis];
    const double half = (upper - lower) / static_cast<double>(2 * cells);
    grid.axes[axis] = evenly_spaced({lower + half, upper + half}, upper > lower ? cells : 1, true);
  }
  return grid;
}

std::array<Index, 3> Grid::shape() const {
  return {std::ssize(axes[expr::T]), std::ssize(axes[expr::Y]), std::ssize(axes[expr::X])};
}

Index Grid::size() const { return shape()[0] * shape()[1] * shape()[2]; }

std::vector<expr::Column> Grid::points() const {
  std::vector<expr::Column> columns(expr::axis_count);
  for (const double t : axes[expr::T]) {
    for (const double y : axes[expr::Y]) {
      const expr::Column& xs = axes[expr::X];
      columns[expr::X].insert(columns[expr::X].end(), xs.begin(), xs.end());
      columns[expr::Y].insert(columns[expr::Y].end(), xs.size(), y);
      columns[expr::T].insert(columns[expr::T].end(), xs.size(), t);
    }
  }
  return columns;
}

expr::Column evenly_spaced(const Interval& interval, Index count, bool periodic) {
  const auto gaps = static_cast<double>(std::max<Index>(periodic ? count : count - 1, 1));
  expr::Column values(count);
  for (Index n = 0; n < count; ++n) {
    values[n] = interval.lower + (interval.length() * static_cast<double>(n) / gaps);
  }
  if (!periodic && count > 1) values.back() = interval.upper;
  return values;
}

std::vector<expr::Column> evaluate_at(std::span<const expr::Real> expressions,
                                      const std::vector<expr::Column>& points) {
  const std::array coordinates{expr::Symbol::coordinate(expr::X), expr::Symbol::coordinate(expr::Y),
                               expr::Symbol::coordinate(expr::T)};
  return expr::Tape(coordinates, expressions).evaluate(points);
}

}  // namespace tppinn::problem
