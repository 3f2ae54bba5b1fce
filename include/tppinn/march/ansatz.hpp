// Which kind of ansatz a stage gets, and why.
#pragma once

#include "tppinn/march/records.hpp"
#include "tppinn/march/setting.hpp"

namespace tppinn::march {

struct Ansatz {
  problem::AnsatzKind kind;  ///< never `Auto`
  std::string reason;        ///< a clause, such as "network.hidden is set"
  expr::MultiIndex degree;   ///< of the polynomials, which a network has only if they are asked for
};

/// `caution` is the factor on the run's tolerance.
Ansatz choose_ansatz(const Setting& setting, Index stage, double caution = 1);

/// Whether the attempt's patches share their points, and are solved in one batch. That takes a
/// forward problem, with the points, the weights and the optimisers left to the engine.
bool is_batched(const Setting& setting, const Attempt& attempt);

/// The most patches that the engine may make, which is fewer if the user has set few points.
Index most_patches(const Setting& setting, const Attempt& attempt);

}  // namespace tppinn::march
