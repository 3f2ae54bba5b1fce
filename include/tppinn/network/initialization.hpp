// A model's first weights. They are pure functions of a key, and on the host. Unknowns are zero.
#pragma once

#include "tppinn/network/model.hpp"

namespace tppinn::network {

/// Normal weights of variance 2 / (inputs + outputs), and zero biases.
Tensor xavier_parameters(const Architecture& architecture, std::uint64_t key);

/// First layers whose neurons change over about `lengths`; Xavier's hidden layers; and small last
/// layers. Each first neuron is centred on a random point of its patch: if there is only one patch,
/// on one of `points`, [axes, n], at a random time.
Tensor fitted_parameters(const Architecture& architecture, const Vector& lengths,
                         const Tensor& points, std::uint64_t key);

/// Whether the networks have the donor's shape, or that with wider layers, and no polynomials.
bool can_inherit(const Architecture& architecture, const Architecture& donor);

/// Makes each network compute what the donor's nearest one does, continued over its own patch.
/// Neurons that the donor lacks keep their inputs, and start with no effect.
void inherit(const Architecture& architecture, const Tensor& parameters, const Model& donor);

}  // namespace tppinn::network
