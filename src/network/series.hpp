// A model of Chebyshev series alone at any points, with one launch for all its patches.
#pragma once

#include "tppinn/compute/device.hpp"
#include "tppinn/network/model.hpp"

namespace tppinn::network {

/// As `evaluate` does.
Tensor evaluate_series(const compute::Device& device, const Model& model,
                       std::span<const expr::Real> expressions, const Tensor& points);

}  // namespace tppinn::network
