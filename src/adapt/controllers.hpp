// How each kind of ansatz is adapted, a file each.
#pragma once

#include "tppinn/adapt/controller.hpp"

namespace tppinn::adapt {

struct Proposal {
  stage::ControllerState state;
  bool can_do_more;  ///< than the reported attempt could
};

/// Each aims at a local error of `goal`.
Proposal adapt_patches(const stage::RunContext& context, stage::ControllerState state,
                       const Report& report, double goal, Outcome outcome);
Proposal adapt_network(const stage::RunContext& context, stage::ControllerState state,
                       const Report& report, double goal, Outcome outcome);

/// Moves the cuts, and the next stage's end, as the error indicators ask.
Proposal recut(const stage::RunContext& context, stage::ControllerState state, const Report& report,
               double goal, Outcome outcome);

}  // namespace tppinn::adapt
