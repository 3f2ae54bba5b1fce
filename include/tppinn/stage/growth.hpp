// How fast the equations could make a smooth perturbation of a solution grow.
//
// With the linearised equations written as A d^m e / dt^m + B e = (derivatives in space), that is
// the largest real part of the m-th roots of the eigenvalues of -A^-1 B. Walls or diffusion may
// forbid it. Its use is to warn that growth sets in, which polynomials on a long stage would damp.
#pragma once

#include "tppinn/network/model.hpp"
#include "tppinn/stage/context.hpp"

namespace tppinn::stage {

/// The largest at some points of the model's later half, or zero. One rank may call it alone.
double growth_rate(const RunContext& context, const network::Model& model);

}  // namespace tppinn::stage
