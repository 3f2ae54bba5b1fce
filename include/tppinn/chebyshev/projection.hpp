// Coefficients from fields that are given in another form.
#pragma once

#include "tppinn/chebyshev/mesh.hpp"

namespace tppinn::chebyshev {

/// The fields held as they are; or, if `state` gives their rates below them, continued in a line.
Tensor continue_state(const Mesh& mesh, const Sampler& state);

/// The nearest series to the fields, over the whole slab.
Tensor project(const Mesh& mesh, const Sampler& fields);

/// The same series on a mesh that has more terms.
Tensor embed(const Tensor& coefficients, const Mesh& from, const Mesh& to);

/// Where each of `some` is among `all`.
Tensor positions(const Terms& some, const Terms& all);

}  // namespace tppinn::chebyshev
