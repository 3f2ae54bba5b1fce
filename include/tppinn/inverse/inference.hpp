// What an inverse problem's observations say of its unknowns.
#pragma once

#include "tppinn/stage/stage.hpp"

namespace tppinn::inverse {

using compute::Index;

/// The unknowns' values, their covariance for independent noise, what the data leave open of them,
/// and the misfit. Collective.
stage::Estimates estimate_unknowns(const stage::RunContext& context, const stage::Attempt& attempt,
                                   stage::Stage& stage, const Tensor& trained);

/// An unknown, or a function of them at some places, with its standard errors; those are NaN if
/// there is no covariance.
struct Finding {
  std::string name;
  std::vector<expr::Axis> axes;  ///< of a function, the slowest first
  Tensor values;                 ///< along those
  Tensor standard_errors;
};

/// The unknown constants, and then each function along its axes of `grid`.
std::vector<Finding> findings(const problem::Problem& problem, const stage::Estimates& estimates,
                              const problem::Grid& grid);

}  // namespace tppinn::inverse
