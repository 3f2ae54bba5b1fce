// Which kind of ansatz a stage gets, and why.
#pragma once

#include "tppinn/stage/context.hpp"
#include "tppinn/stage/records.hpp"

namespace tppinn::stage {

struct Ansatz {
  problem::AnsatzKind kind;  ///< never `Auto`
  std::string reason;        ///< a clause, such as "network.hidden is set"
  expr::MultiIndex degree;   ///< of the polynomials, which a network has only if they are asked for
};

/// `caution` is the factor on the run's tolerance.
Ansatz choose_ansatz(const RunContext& context, Index stage, double caution = 1);

/// Whether the attempt's patches share their points, and are solved in one batch. That takes a
/// forward problem, with the points, the weights and the optimisers left to the engine.
bool is_batched(const RunContext& context, const Attempt& attempt);

/// The most patches that the engine may make, which is fewer if the user has set few points.
Index most_patches(const RunContext& context, const Attempt& attempt);

}  // namespace tppinn::stage
