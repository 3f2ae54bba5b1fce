// Equations that differentiate across a jump in a coefficient, as in (k u_x)_x for a wall of
// layers.
//
// That derivative has a delta unless k u_x is continuous. So it is k u_x, and not u_x, that patches
// must match where they meet at the jump.
#pragma once

#include "tppinn/expr/scope.hpp"
#include "tppinn/problem/problem.hpp"

namespace tppinn::problem {

/// Throws a crossing's own error unless its expression is one derivative of a field, times a
/// coefficient that jumps by the same factor whatever the fields are.
std::vector<Flux> fluxes_of(const std::vector<expr::Crossing>& crossings, const Problem& problem);

}  // namespace tppinn::problem
