// The engine's choices for an attempt: its length, its patches, its networks and its target.
#pragma once

#include "tppinn/adapt/options.hpp"
#include "tppinn/stage/context.hpp"
#include "tppinn/stage/records.hpp"

namespace tppinn::adapt {

/// The attempt at stage `number`, from `start` on. It ends by `until`.
stage::Attempt plan_attempt(const stage::RunContext& context, const stage::ControllerState& state,
                            Index number, double start, int retries = 0, double until = INFINITY);

/// Whether the engine may move the attempt's cuts along an axis, change its length, or widen its
/// networks. What the user has set, it may not.
bool may_cut(const stage::RunContext& context, const stage::Attempt& attempt, expr::Axis axis);
bool may_resize(const stage::RunContext& context);
/// The shortest that a stage from `start` on may be.
double least_length(const stage::RunContext& context, double start);
bool may_widen(const stage::RunContext& context, const stage::Attempt& attempt,
               const stage::ControllerState& state);

}  // namespace tppinn::adapt
