// The interfaces between a stage's patches: which patches meet, what must match there, and at how
// many points.
#pragma once

#include "tppinn/network/model.hpp"
#include "tppinn/problem/problem.hpp"

namespace tppinn::stage {

using compute::Index;

/// The patch that an interface ties `patch` to: the next along an axis, which for the last one on a
/// periodic axis is the first.
std::optional<Index> next_patch(const problem::Domain& domain, const network::Partition& partition,
                                Index patch, expr::Axis axis);

/// The derivatives that may not jump along an axis: those below the equations' order.
std::vector<expr::Symbol> continuous(const problem::Problem& problem, expr::Axis axis);

/// What a derivative is multiplied by in a patch and in the next one, for the two to be equal where
/// they meet: ones, unless a flux's coefficient jumps there. They may involve the unknowns.
std::array<expr::Real, 2> flux_factors(const problem::Problem& problem, const expr::Symbol& symbol,
                                       const std::array<network::Box, 2>& sides, expr::Axis axis,
                                       expr::Graph& graph);

/// Half as many again as the polynomials have terms on the face.
Index interface_points(const problem::Domain& domain, const network::Architecture& architecture,
                       expr::Axis axis);

}  // namespace tppinn::stage
