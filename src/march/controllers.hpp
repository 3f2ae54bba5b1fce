// How each kind of ansatz is adapted, a file each.
#pragma once

#include "tppinn/march/controller.hpp"

namespace tppinn::march {

struct Proposal {
  Experience state;
  bool can_do_more;  ///< than the reported attempt could
};

/// Each aims at a local error of `goal`.
Proposal adapt_patches(const Setting& setting, Experience state, const Report& report, double goal,
                       Outcome outcome);
Proposal adapt_network(const Setting& setting, Experience state, const Report& report, double goal,
                       Outcome outcome);

/// Moves the cuts, and the next stage's end, as the error indicators ask.
Proposal recut(const Setting& setting, Experience state, const Report& report, double goal,
               Outcome outcome);

}  // namespace tppinn::march
