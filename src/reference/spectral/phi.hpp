// The matrix functions of exponential integrators: phi_0 = exp, and
// phi_(k+1)(A) = (phi_k(A) - I / k!) / A.
#pragma once

#include <array>

#include "tppinn/compute/tensor.hpp"

namespace tppinn::reference {

/// phi_0 to phi_3, each [modes, n, n].
using Phis = std::array<Tensor, 4>;

/// Of A / 2 and of A, for each of the complex matrices [modes, n, n]. A may be singular.
std::pair<Phis, Phis> phi_functions(const Tensor& matrices);

}  // namespace tppinn::reference
