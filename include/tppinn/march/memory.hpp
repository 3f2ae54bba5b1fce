// Whether the attempts fit in the ranks' memory.
#pragma once

#include "tppinn/stage/footprint.hpp"

namespace tppinn::march {

/// An attempt for each distinct stage plan, as the run would first make it.
std::vector<stage::Attempt> sample_attempts(const stage::RunContext& context);

/// An `InputError` if a stage cannot fit as it is first planned. Collective.
void check_memory(const stage::RunContext& context);

/// A `SharedFault` if an attempt cannot fit, as refinement has made it. Collective.
void require_memory(const stage::RunContext& context, const stage::Attempt& attempt);

}  // namespace tppinn::march
