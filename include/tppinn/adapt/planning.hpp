// The engine's choices for an attempt: its length, its patches, its networks and its target.
#pragma once

#include "tppinn/adapt/options.hpp"
#include "tppinn/stage/context.hpp"
#include "tppinn/stage/records.hpp"

namespace tppinn::adapt {

/// The attempt at stage `number`, from `start` on.
stage::Attempt plan_attempt(const stage::RunContext& context, const stage::ControllerState& state,
                            Index number, double start, int retries = 0);

/// Whether the engine may move the attempt's cuts along an axis, change its length, or widen its
/// networks. What the user has set, it may not.
bool may_cut(const stage::RunContext& context, const stage::Attempt& attempt, expr::Axis axis);
bool may_resize(const stage::RunContext& context);
bool may_widen(const stage::RunContext& context, const stage::Attempt& attempt,
               const stage::ControllerState& state);

}  // namespace tppinn::adapt
