// Whether the attempts fit in the ranks' memory.
#pragma once

#include "tppinn/march/footprint.hpp"

namespace tppinn::march {

/// An attempt for each distinct stage plan, as the run would first make it.
std::vector<Attempt> sample_attempts(const Setting& setting);

/// An `InputError` if a stage cannot fit as it is first planned. Collective.
void check_memory(const Setting& setting);

/// A `SharedFault` if an attempt cannot fit, as refinement has made it. Collective.
void require_memory(const Setting& setting, const Attempt& attempt);

}  // namespace tppinn::march
