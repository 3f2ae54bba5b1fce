// The observables' integrals over space, by Gauss's rule on cells that are halved until two rules
// agree. The cells start as the patches, cut at the densities' own jumps and narrow features.
#pragma once

#include "tppinn/network/partition.hpp"
#include "tppinn/stage/context.hpp"

namespace tppinn::march {

/// The answer to a request on any grid.
using GridSampler = std::function<Tensor(const reference::Request&)>;

/// Each is [each observable's real and imaginary part, times].
struct Integrals {
  Tensor values;
  Tensor magnitudes;  ///< of the densities' moduli
};

/// The derivatives that the observables depend on; at least one.
std::vector<expr::Symbol> observed_symbols(const problem::Problem& problem);

Integrals integrate_observables(const stage::RunContext& context, const expr::Column& times,
                                network::Cuts cuts, const GridSampler& fields,
                                const std::vector<double>& unknowns);

/// Trigonometric interpolation of an answer on an even, periodic grid, at that grid's own times.
GridSampler fourier_sampler(const stage::RunContext& context, const reference::Request& request,
                            const Tensor& answer);

}  // namespace tppinn::march
