// Symbolic derivatives and substitution.
#pragma once

#include <functional>

#include "tppinn/expr/graph.hpp"

namespace tppinn::expr {

/// The partial derivative, with every other symbol held fixed.
Real partial(Real expression, const Symbol& symbol);

/// The total derivative along an axis: a field `u` in the expression yields `u_x`.
Real derivative(Real expression, Axis axis);
Real derivative(Real expression, const MultiIndex& order);

/// What a symbol becomes, as a node of the target graph; nothing leaves the symbol as it is.
using Replacement = std::function<std::optional<Real>(const Symbol&)>;

/// Copies expressions into `target`, which may be their own graph, replacing symbols on the way.
std::vector<Real> substitute(std::span<const Real> expressions, Graph& target,
                             const Replacement& replacement);
Real substitute(Real expression, const Replacement& replacement);

}  // namespace tppinn::expr
