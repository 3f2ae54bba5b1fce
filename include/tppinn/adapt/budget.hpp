// The error budget: what each stage may spend of the tolerance.
#pragma once

#include "tppinn/adapt/options.hpp"
#include "tppinn/stage/context.hpp"
#include "tppinn/stage/records.hpp"

namespace tppinn::adapt {

/// What all stages' local errors together may be, in a first pass.
double error_budget(const stage::RunContext& context, const stage::Attempt& attempt);

/// The local error that is good enough for an attempt; zero if there is no tolerance.
double target_of(const stage::RunContext& context, const stage::ControllerState& state,
                 const stage::Attempt& attempt);

/// The error that the run may have gathered by the end of an attempt.
double allowance_of(const stage::RunContext& context, const stage::ControllerState& state,
                    const stage::Attempt& attempt);

/// By field: the least that the next attempt's errors are relative to.
std::vector<double> least_sizes(const stage::RunContext& context,
                                const stage::ControllerState& state, bool is_network);

}  // namespace tppinn::adapt
