// The points of the reference patch at which every patch's residuals are taken.
#pragma once

#include "tppinn/chebyshev/basis.hpp"

namespace tppinn::chebyshev {

/// Of [-1, 1].
struct Node {
  double place;
  double weight;
};

/// With weights that add up to one.
std::vector<Node> gauss_legendre(unsigned count);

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

/// A rule for the mean over `axes` of the square of a residual that these terms nearly cancel. It
/// is Gauss's along each axis, so that a fit leaves an error that is orthogonal to the smooth part
/// of the solution, and does not add up from slab to slab.
Quadrature quadrature_for(const Terms& terms, std::vector<expr::Axis> axes);

}  // namespace tppinn::chebyshev
