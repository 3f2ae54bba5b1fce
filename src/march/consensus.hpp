// Decisions that all ranks must share to the last bit.
#pragma once

#include "tppinn/comm/communicator.hpp"
#include "tppinn/stage/records.hpp"

namespace tppinn::march {

/// The root alone applies `rule`, which makes no collective call, and every rank gets the
/// `progress` that it leaves. Unlike processors round differently, so ranks that worked out their
/// own cuts or stops could part ways.
inline void decide_on_root(const comm::Communicator& ranks, stage::Progress& progress,
                           const std::function<void()>& rule) {
  ranks.on_root(rule);
  if (ranks.size() > 1) progress = stage::parse_progress(ranks.agree(stage::to_text(progress)));
}

}  // namespace tppinn::march
