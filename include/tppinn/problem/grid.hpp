// Grids of points, and known expressions on them.
#pragma once

#include "tppinn/expr/tape.hpp"
#include "tppinn/problem/problem.hpp"

namespace tppinn::problem {

/// Coordinates this close, as a fraction of the domain, are the same: files may hold float32.
inline constexpr double same_place = 1e-6;

/// Every combination of some values of each coordinate. Arrays on a grid are shaped [t, z, y, x].
struct Grid {
  std::array<expr::Column, expr::axis_count> axes;

  /// About `count` points at the middles of equal cells. An axis of length zero has one.
  static Grid cell_middles(const std::array<Interval, expr::axis_count>& box, Index count);

  [[nodiscard]] std::array<Index, expr::axis_count> shape() const;
  [[nodiscard]] Index size() const;
  /// A column for each axis, with all the points, x fastest.
  [[nodiscard]] std::vector<expr::Column> points() const;
};

/// `count` evenly spaced values from the lower end on. A periodic axis leaves out its upper end.
expr::Column evenly_spaced(const Interval& interval, Index count, bool periodic);

/// Expressions of the coordinates alone, at points given as a column for each axis.
std::vector<expr::Column> evaluate_at(std::span<const expr::Real> expressions,
                                      const std::vector<expr::Column>& points);

}  // namespace tppinn::problem
