// The error budget: what each stage may spend of the tolerance, and what all have spent.
#pragma once

#include "tppinn/march/options.hpp"
#include "tppinn/march/records.hpp"
#include "tppinn/march/setting.hpp"

namespace tppinn::march {

/// The local error that is good enough for an attempt; zero if there is no tolerance.
double target_of(const Setting& setting, const Experience& state, const Attempt& attempt);

/// The relative error of all finished stages together, which span this much time.
double estimate_error(const Experience& state, double span);

/// After the last stage: what to start again with, if errors have grown beyond the tolerance and
/// more caution can mend that.
std::optional<Experience> next_pass(const Setting& setting, const Experience& state);

}  // namespace tppinn::march
