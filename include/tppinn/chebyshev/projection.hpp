// Coefficients from a state at the start of a slab.
#pragma once

#include "tppinn/chebyshev/mesh.hpp"

namespace tppinn::chebyshev {

/// The fields held as they are; or, if `state` gives their rates below them, continued in a line.
Tensor continue_state(const Mesh& mesh, const Sampler& state);

}  // namespace tppinn::chebyshev
