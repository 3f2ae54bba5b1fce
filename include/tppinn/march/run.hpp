// Whole runs, from a config to a folder of results. Both are collective, and resume what the
// folder holds. Only an `InputError` and a fault on some ranks alone are thrown; the summary tells
// of every other end, in full on the root and by its status on the rest.
#pragma once

#include "tppinn/march/results.hpp"

namespace tppinn::march {

Summary train(stage::RunContext& context, const Job& job);

/// The spectral solver alone.
Summary solve_reference(stage::RunContext& context, const Job& job);

}  // namespace tppinn::march
