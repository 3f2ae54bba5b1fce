// Whether a run that has ended is `done`; and if it is not, why.
#pragma once

#include "tppinn/march/results.hpp"

namespace tppinn::march {

/// Leaves the status `Done` only if the reference, or else the estimate, shows every field to be
/// within the tolerance, and the data determine the unknowns.
void judge_accuracy(const stage::RunContext& context, Summary& summary);

}  // namespace tppinn::march
