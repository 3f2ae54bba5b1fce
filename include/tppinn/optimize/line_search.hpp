// A step length that meets the strong Wolfe conditions (Nocedal and Wright, algorithms 3.5, 3.6).
#pragma once

#include <functional>
#include <optional>

namespace tppinn::optimize {

/// The loss and its slope at a distance along a line.
struct LinePoint {
  double length;
  double loss;
  double slope;
};

inline constexpr double wolfe_decrease = 1e-4;
inline constexpr double wolfe_curvature = 0.9;

/// Returns a point that `probe` gave. If none meets both conditions in 25 probes, it is the lowest
/// that meets the first; if there is no such point either, nothing.
std::optional<LinePoint> search_line(const std::function<LinePoint(double)>& probe,
                                     const LinePoint& start, double first_length);

}  // namespace tppinn::optimize
