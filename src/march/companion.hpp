// The error of a stage that is not batched, such as a network's, measured by Chebyshev patches.
//
// The patches solve the same problem from the same initial data, to a tenth of the tolerance, and
// keep level with the run. Training never sees their fields.
#pragma once

#include "tppinn/march/trainer.hpp"

namespace tppinn::march {

/// It takes a tolerance, and a forward problem that patches can be trusted on.
bool can_have_companion(const stage::RunContext& context);

/// Marches the session's companion through the stage that `model` is of, and books the model's
/// errors in `progress`. Returns the shadow that the stage leaves. Collective.
stage::Shadow accompany(const stage::RunContext& context, const Session& session,
                        const network::Model& model, stage::Progress& progress);

}  // namespace tppinn::march
