#include "tppinn/problem/grid.hpp"

#include <c10/util/accumulate.h>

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

std::array<Index, expr::axis_count> Grid::shape() const {
  std::array<Index, expr::axis_count> sizes{};
  std::ranges::transform(axes, sizes.rbegin(), std::ranges::ssize);
  return sizes;
}

Index Grid::size() const { return c10::multiply_integers(shape()); }

std::vector<expr::Column> Grid::points() const {
  std::vector<expr::Column> columns(expr::axis_count);
  Index run = 1;  // of equal values
  for (const expr::Axis axis : expr::all_axes) {
    expr::Column& column = columns[axis];
    column.reserve(size());
    while (std::ssize(column) < size()) {
      for (const double value : axes[axis]) column.insert(column.end(), run, value);
    }
    run *= std::ssize(axes[axis]);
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
  std::array<expr::Symbol, expr::axis_count> coordinates;
  std::ranges::transform(expr::all_axes, coordinates.begin(), expr::Symbol::coordinate);
  return expr::Tape(coordinates, expressions).evaluate(points);
}

}  // namespace tppinn::problem
