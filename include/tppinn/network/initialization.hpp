// A network's first weights. They are pure functions of a key, and on the host.
#pragma once

#include "tppinn/network/formula.hpp"

namespace tppinn::network {

/// Normal weights of variance 2 / (inputs + outputs), and zero biases.
Tensor xavier_parameters(const Architecture& architecture, std::uint64_t key);

/// A first layer whose neurons change over about `lengths`, each centred on one of `points`,
/// [3, n], at a random time; Xavier's hidden layers; and a small last layer.
Tensor fitted_parameters(const Architecture& architecture, const Vector& lengths,
                         const Tensor& points, std::uint64_t key);

/// Whether `architecture` is the donor's, or that with wider layers.
bool can_inherit(const Architecture& architecture, const Architecture& donor);

/// Makes `parameters` compute what the donor does, continued to the new stage's times. Neurons
/// that the donor lacks keep their inputs, and start with no effect.
void inherit(const Architecture& architecture, const Tensor& parameters, const Model& donor);

}  // namespace tppinn::network
