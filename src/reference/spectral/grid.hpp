// The sizes of the solver's grids, which hang on one number: the points along x.
#pragma once

#include "tppinn/problem/problem.hpp"

namespace tppinn::reference {

using compute::Index;

/// Along x, y and z; one along an axis that is not in use.
using Points = std::array<Index, expr::T>;

/// Along x, in two or three dimensions.
inline constexpr Index least_points = 32;

inline Index total(const Points& points) { return points[0] * points[1] * points[2]; }

/// Throws `NotApplicable` for a domain with no space coordinates.
void require_space(const problem::Domain& domain);

/// About the same spacing along each axis.
Points grid_points(const problem::Domain& domain, Index points);

/// The next size: twice as many. In 3D that would be eight times the memory, so three times each
/// power of two comes between.
Index finer(const problem::Domain& domain, Index points);

}  // namespace tppinn::reference
