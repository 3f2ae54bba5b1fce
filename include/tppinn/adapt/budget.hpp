// The error budget: what each stage may spend of the tolerance, and what all have spent.
#pragma once

#include "tppinn/adapt/options.hpp"
#include "tppinn/stage/context.hpp"
#include "tppinn/stage/records.hpp"

namespace tppinn::adapt {

/// The local error that is good enough for an attempt; zero if there is no tolerance.
double target_of(const stage::RunContext& context, const stage::ControllerState& state,
                 const stage::Attempt& attempt);

/// The relative error of all finished stages together, which span this much time.
double estimate_error(const stage::ControllerState& state, double span);

/// After the last stage: what to start again with, if errors have grown beyond the tolerance and
/// more caution can mend that.
std::optional<stage::ControllerState> next_pass(const stage::RunContext& context,
                                                const stage::ControllerState& state);

}  // namespace tppinn::adapt
