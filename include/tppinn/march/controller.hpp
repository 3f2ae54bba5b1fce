// Stage control: whether an attempt is good enough, and what to change for the next one.
//
// It is a pure function of what the attempts have reported, and never sees the reference. As in an
// adaptive integrator (Hairer, Norsett and Wanner, section II.4), an attempt whose local error is
// within its target is accepted, and the error's model sizes the next one either way.
#pragma once

#include "tppinn/march/refinement.hpp"
#include "tppinn/march/setting.hpp"

namespace tppinn::march {

struct Report {
  Attempt attempt;
  Index steps = 0;  ///< of its optimisers
  LocalError error{};
  Blame indicators{};
  Estimates unknowns{};
};

enum class Decision : std::uint8_t { Accept, Retry };

struct Verdict {
  Decision decision;
  Experience state;  ///< from which `plan_attempt` makes the next attempt
};

Verdict decide(const Setting& setting, Experience state, const Report& report);

}  // namespace tppinn::march
