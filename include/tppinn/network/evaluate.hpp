// A trained model at any points.
#pragma once

#include "tppinn/network/formula.hpp"

namespace tppinn::network {

/// `points` is [axes, n], with a row for each axis, and then for each of a family's constants. The
/// result is [expressions, n], in float64, on the host. One rank does it alone.
Tensor evaluate(const compute::Device& device, const Model& model,
                std::span<const expr::Real> expressions, const Tensor& points);

/// The same, for fields and their derivatives.
Tensor evaluate(const compute::Device& device, const Model& model,
                std::span<const expr::Symbol> fields, const Tensor& points);

}  // namespace tppinn::network
