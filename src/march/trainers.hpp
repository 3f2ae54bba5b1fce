// The trainers, a file each.
#pragma once

#include "tppinn/march/trainer.hpp"

namespace tppinn::march {

/// Of the history. Measuring the error costs more than a step.
constexpr Index rows_between_errors = 10;

/// Any ansatz and any optimisers, on points that stream through tiles.
std::unique_ptr<Trainer> make_sampled_trainer(const stage::RunContext& context,
                                              const Session& session);

/// Chebyshev patches in one batch, by Gauss-Newton, a slab of time after another.
std::unique_ptr<Trainer> make_batched_trainer(const stage::RunContext& context,
                                              const Session& session);

}  // namespace tppinn::march
