// How far errors have grown since they were made.
//
// Residuals tell what each stage adds, and not what the equations then make of it: an unstable
// state or a chaotic one magnifies it without bound. So a small field, the *drift*, is marched
// beside the solution under the linearised equations. Each stage adds to it the change that one
// more step, on other points, would make to the solution: a sample of that stage's own error.
#pragma once

#include "tppinn/stage/stage.hpp"

namespace tppinn::stage {

/// Carries the drift of the stage before, if there is one, through a trained stage that has
/// polynomials. It is shaped as the stage's parameters, and is not finite if the linearised
/// equations cannot be solved. Collective.
Tensor propagate_error(const RunContext& context, Stage& stage, const Tensor& trained,
                       const std::optional<network::Model>& before);

}  // namespace tppinn::stage
