#include "tppinn/optimize/line_search.hpp"

#include <algorithm>
#include <cmath>

namespace tppinn::optimize {
namespace {

constexpr int most_probes = 25;
constexpr double growth = 4;

/// The minimum of the cubic through two points, kept a tenth of their distance from each.
double interpolate(const LinePoint& a, const LinePoint& b) {
  const double span = b.length - a.length;
  const double d1 = a.slope + b.slope - (3 * (b.loss - a.loss) / span);
  const double d2 = std::copysign(std::sqrt((d1 * d1) - (a.slope * b.slope)), span);
  const double fraction = 1 - ((b.slope + d2 - d1) / (b.slope - a.slope + (2 * d2)));
  return a.length + (span * (std::isfinite(fraction) ? std::clamp(fraction, 0.1, 0.9) : 0.5));
}

}  // namespace

std::optional<LinePoint> search_line(const std::function<LinePoint(double)>& probe,
                                     const LinePoint& start, double first_length) {
  // `best` has the lowest loss so far. Once `beyond` is set, an answer lies between the two.
  LinePoint best = start;
  std::optional<LinePoint> beyond;
  double length = first_length;
  for (int probes = 0; probes < most_probes; ++probes) {
    const LinePoint next = probe(length);
    const bool descends =
        next.loss <= start.loss + (wolfe_decrease * length * start.slope) && next.loss < best.loss;
    if (!descends) {
      beyond = next;
    } else if (std::abs(next.slope) <= -wolfe_curvature * start.slope) {
      return next;
    } else {
      if (next.slope * (next.length - best.length) >= 0) beyond = best;
      best = next;
    }
    length = beyond ? interpolate(best, *beyond) : growth * length;
  }
  if (best.length == 0) return std::nullopt;
  return best;
}

}  // namespace tppinn::optimize
