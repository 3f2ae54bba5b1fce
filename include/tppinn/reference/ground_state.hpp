// Ground states, by a Fourier spectral method in imaginary time.
#pragma once

#include "tppinn/problem/problem.hpp"

namespace tppinn::reference {

/// Finds the problem's ground states, for the equation as it stands at the start.
/// Each rank does so alone. An equation that has none is an `InputError`. Returns `problem`.
const problem::Problem& with_ground_states(problem::Problem& problem);

}  // namespace tppinn::reference
