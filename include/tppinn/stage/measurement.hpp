// The error of a fitted slab, measured by a finer solution.
//
// The same patches with more terms take two Gauss-Newton steps from the fit u:
//
//   - from the state that u started from. That step is the slab's *local* error.
//   - from the state in which the finer solution ended the slab before. That gives the finer
//     solution v, and v - u is the whole error, with all that the equations have made of earlier
//     ones.
//
// The finer solution has an error too. Its residual is taken to make as much of one, size for size,
// as the residual that the first step removed. Where the fields are smooth that is a few percent,
// and at a singularity it is most of the error.
#pragma once

#include "tppinn/chebyshev/gauss_newton.hpp"
#include "tppinn/stage/shadow.hpp"
#include "tppinn/stage/slab.hpp"

namespace tppinn::stage {

/// [symbols, n] at points [axes, n].
using StateSampler = std::function<Tensor(const std::vector<expr::Symbol>&, const Tensor&)>;

/// The error in the state that `previous` ends in; empty if nothing is known of it. The arguments
/// must outlive it.
StateSampler inherited_error(const RunContext& context,
                             const std::optional<network::Model>& previous, const Shadow& shadow);

/// A fall in an attempt's loss that could be the removal of an error near its target.
double gain_that_matters(const Attempt& attempt);

struct FittedSlab {
  const Slab& slab;
  const Tensor& coefficients;
  const chebyshev::GaussNewton& solver;
};

struct SlabError {
  Measurement measurement;  ///< not finite if the linearised equations cannot be solved
  Tensor field;             ///< v - u, as the finer slab's coefficients
  /// [this rank's patches, axes]: the squared relative local error, laid where it comes from.
  Tensor indicators;
};

/// Collective.
SlabError measure_error(const RunContext& context, const Attempt& attempt, const FittedSlab& fit,
                        const Slab& finer, const StateSampler& inherited,
                        const std::function<void()>& poll);

/// The companion's last measurement, with the errors of `model` in place of its own. Collective.
Measurement compare(const RunContext& context, const network::Model& model, const Shadow& shadow);

/// By field: the root of the sum of its components' squares.
std::vector<double> by_field(const problem::Problem& problem, const std::vector<double>& squares);

/// By field: what its error is relative to. That is its variation about its mean, but no less than
/// `least`, if that is given, nor than what the mean's rounding leaves room for.
std::vector<double> sizes_of(const RunContext& context, const Measurement& measurement,
                             const std::vector<double>& least = {});

}  // namespace tppinn::stage
