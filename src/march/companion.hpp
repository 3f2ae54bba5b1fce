// The error of a stage that is not batched, such as a network's, measured by Chebyshev patches.
//
// The patches solve the same problem from the same initial data, to a tenth of the tolerance, and
// keep level with the run. Training never sees their fields.
#pragma once

#include "tppinn/adapt/controller.hpp"
#include "tppinn/march/trainer.hpp"

namespace tppinn::march {

/// It takes a tolerance, and a forward problem that patches can be trusted on.
bool can_have_companion(const stage::RunContext& context);

/// What a companion has found in one stage of the run's.
struct Findings {
  stage::Shadow shadow;  ///< that the stage leaves, if it stands
  adapt::Comparison comparison{};
};

/// Marches the session's companion through the stage that `model` is of. Collective.
Findings accompany(const stage::RunContext& context, const Session& session,
                   const network::Model& model);

}  // namespace tppinn::march
