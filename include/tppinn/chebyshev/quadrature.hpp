// The points of the reference patch at which every patch's residuals are taken.
#pragma once

#include "tppinn/chebyshev/basis.hpp"

namespace tppinn::chebyshev {

/// A fit is made at one set of points, and judged at another.
enum class Purpose : std::uint8_t { Fit, Check };

/// The points are a whole number of granules.
struct Quadrature {
  Tensor points;   ///< [axes, n]; zero along an axis that the rule does not span
  Tensor weights;  ///< [n], which add up to one
};

/// A rule for the mean over `axes` of the square of a residual that these terms nearly cancel. A
/// fit gets Gauss's tensor rule, unless that has many times as many points as there are terms. The
/// rest get Halton's sequence, crowded towards the faces as Chebyshev's nodes are.
Quadrature quadrature_for(const Terms& terms, const std::vector<expr::Axis>& axes, Purpose purpose);

}  // namespace tppinn::chebyshev
