// The memory that training needs, and the work that it gives each rank.
#pragma once

#include "tppinn/march/stage.hpp"

namespace tppinn::march {

struct Footprint {
  Index parameters;
  bool has_gram;
  double gram_bytes;  ///< for Levenberg-Marquardt's matrices
  double bytes;       ///< on each rank's device, all told
  double flops;       ///< of one step of the costliest optimiser, over all ranks
};

/// `with_gram` counts a Gram matrix whatever the optimisers are.
Footprint footprint(const Setting& setting, const Attempt& attempt, bool with_gram = false);

/// An attempt for each distinct stage plan, as the run would first make it.
std::vector<Attempt> sample_attempts(const Setting& setting);

/// An `InputError` if a stage cannot fit as it is first planned. Collective.
void check_memory(const Setting& setting);

/// A `SharedFault` if an attempt cannot fit, as refinement has made it. Collective.
void require_memory(const Setting& setting, const Attempt& attempt);

}  // namespace tppinn::march
