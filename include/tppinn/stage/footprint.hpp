// The memory that an attempt needs, and the work that it gives each rank.
#pragma once

#include "tppinn/stage/context.hpp"
#include "tppinn/stage/records.hpp"

namespace tppinn::stage {

struct Footprint {
  Index parameters;
  bool has_gram;
  double gram_bytes;  ///< for Levenberg-Marquardt's matrices
  double bytes;       ///< on each rank's device, all told
  double flops;       ///< of one step of the costliest optimiser, over all ranks
};

/// `with_gram` counts a Gram matrix whatever the optimisers are.
Footprint footprint(const RunContext& context, const Attempt& attempt, bool with_gram = false);

}  // namespace tppinn::stage
