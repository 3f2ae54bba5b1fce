// Decisions that all ranks must share to the last bit.
#pragma once

#include "tppinn/adapt/controller.hpp"
#include "tppinn/march/trainer.hpp"

namespace tppinn::march {

/// The root alone applies `rule`, which makes no collective call, and every rank gets the
/// `progress` that it leaves. Unlike processors round differently, so ranks that worked out their
/// own cuts or stops could part ways.
inline void decide_on_root(const comm::Communicator& ranks, stage::Progress& progress,
                           const std::function<void()>& rule) {
  ranks.on_root(rule);
  if (ranks.size() > 1) progress = stage::parse_progress(ranks.agree(stage::to_text(progress)));
}

/// Fills in the attempt from its stage, its start and its retries. It ends by `until`.
void plan_on_root(const stage::RunContext& context, stage::Progress& progress,
                  double until = INFINITY);

/// Returns whether the attempt stands, with its measurements booked. If it does not, the progress
/// is that of the next try.
bool judge_on_root(const stage::RunContext& context, const Assessment& result,
                   const adapt::Comparison& comparison, stage::Progress& progress);

}  // namespace tppinn::march
