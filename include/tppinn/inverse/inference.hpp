// What an inverse problem's observations say of its unknowns.
#pragma once

#include "tppinn/stage/stage.hpp"

namespace tppinn::inverse {

using compute::Index;

/// The unknowns' values, and their covariance for independent noise of one size. Collective.
stage::Estimates estimate_unknowns(const stage::RunContext& context, const stage::Attempt& attempt,
                                   stage::Stage& stage, const Tensor& trained);

/// An unknown, or a function of them at some places, with its standard errors; those are NaN if
/// there is no covariance.
struct Finding {
  std::string name;
  std::optional<expr::Axis> axis;  ///< of a function
  expr::Column values;
  expr::Column standard_errors;
};

/// The unknown constants, and then each function along its axis of `grid`.
std::vector<Finding> findings(const problem::Problem& problem, const stage::Estimates& estimates,
                              const problem::Grid& grid);

}  // namespace tppinn::inverse
