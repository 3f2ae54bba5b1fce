// The engine's choices for an attempt: its length, its patches, its networks and its target.
#pragma once

#include "tppinn/march/records.hpp"
#include "tppinn/march/setting.hpp"

namespace tppinn::march {

/// The estimate may be this many times too low, so a run is done when it is that far within the
/// tolerance.
inline constexpr double margin = 3;

/// What all stages' local errors together may be: most of what the estimate may be, which leaves
/// the rest for their growth.
double error_budget(const Setting& setting, const Experience& experience);

/// The attempt at stage `number`, from `start` on.
Attempt plan_attempt(const Setting& setting, const Experience& experience, Index number,
                     double start, int retries = 0);

/// Whether the engine may move the attempt's cuts along an axis, change its length, or widen its
/// networks. What the user has set, it may not.
bool may_cut(const Setting& setting, const Attempt& attempt, expr::Axis axis);
bool may_resize(const Setting& setting);
bool may_widen(const Setting& setting, const Attempt& attempt, const Experience& experience);

}  // namespace tppinn::march
