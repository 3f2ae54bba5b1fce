// The engine's choices for an attempt: its length, its patches, its networks and its target.
#pragma once

#include "tppinn/march/options.hpp"
#include "tppinn/march/records.hpp"
#include "tppinn/march/setting.hpp"

namespace tppinn::march {

/// The attempt at stage `number`, from `start` on.
Attempt plan_attempt(const Setting& setting, const Experience& state, Index number,
                     double start, int retries = 0);

/// Whether the engine may move the attempt's cuts along an axis, change its length, or widen its
/// networks. What the user has set, it may not.
bool may_cut(const Setting& setting, const Attempt& attempt, expr::Axis axis);
bool may_resize(const Setting& setting);
bool may_widen(const Setting& setting, const Attempt& attempt, const Experience& state);

}  // namespace tppinn::march
