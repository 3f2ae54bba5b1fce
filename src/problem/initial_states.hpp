// The functions that only [initial] has. Each is a table, and throws `std::invalid_argument`.
#pragma once

#include "tppinn/problem/problem.hpp"

namespace tppinn::problem {

/// ground_state(N) for a field, or the same moved or stretched, as ground_state(N, x - 5). With
/// `is_vortex`, the charge follows the norm.
///
/// The fields of a mixture are found together: the first state that each asks for, and so on.
expr::Value ground_state(std::vector<expr::Value> arguments, bool is_vortex, const Field& field,
                         const std::string& origin, Problem& problem);

/// noise(length, seed): a Gaussian random field of mean zero and mean square one, periodic over the
/// box, whose correlation falls as exp(-(distance/length)^2 / 2).
expr::Value noise(const std::vector<expr::Value>& arguments, const Problem& problem);

}  // namespace tppinn::problem
