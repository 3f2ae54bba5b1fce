// Fourier features for a network: the plane waves of the equations' own linear terms.
//
// Radiation is faint and short, which a network learns last, and in a dispersive equation it never
// dies out. But it is nearly a sum of the waves exp(i (k x - omega(k) t)). With those among its
// inputs, one neuron can carry all of it, with no residual to speak of.
#pragma once

#include "tppinn/network/partition.hpp"
#include "tppinn/stage/context.hpp"

namespace tppinn::stage {

/// The longest so many that fit the box, each as (k, -omega).
std::vector<network::Vector> plane_waves(const RunContext& context, compute::Index count);

/// Those that a large network gets unless the config says: on a line, if the waves travel.
std::vector<network::Vector> default_waves(const RunContext& context);

}  // namespace tppinn::stage
