// The points of the reference patch at which every patch's residuals are taken.
#pragma once

#include "tppinn/chebyshev/basis.hpp"

namespace tppinn::chebyshev {

/// A fit is made at one set of points, and judged at another.
enum class Purpose : std::uint8_t { Fit, Check };

/// A rule in space times one in time. Each one's weights add up to one.
struct Quadrature {
  Tensor places;  ///< [axes, a whole number of granules]; zero along an axis that it does not span
  Tensor place_weights;
  Tensor times;
  Tensor time_weights;

  /// Every place at every time, as [axes, times * places].
  [[nodiscard]] Tensor points() const;
  /// [times, places].
  [[nodiscard]] Tensor weights() const { return time_weights.outer(place_weights); }
};

/// A rule for the mean over `axes` of the square of a residual that these terms nearly cancel. A
/// fit gets Gauss's rule along each axis, so that it leaves an error that is orthogonal to the
/// smooth part of the solution, and does not add up from slab to slab. A check gets another of
/// Gauss's in time, and in space Halton's sequence, crowded towards the faces as Chebyshev's nodes
/// are.
Quadrature quadrature_for(const Terms& terms, std::vector<expr::Axis> axes, Purpose purpose);

}  // namespace tppinn::chebyshev
