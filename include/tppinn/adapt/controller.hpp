// Stage control: whether an attempt is good enough, and what to change for the next one.
//
// It is a pure function of what the attempts have reported, and never sees the reference. As in an
// adaptive integrator (Hairer, Norsett and Wanner, section II.4), an attempt whose local error is
// within its target is accepted, and the error's model sizes the next one either way.
#pragma once

#include "tppinn/adapt/refinement.hpp"
#include "tppinn/stage/context.hpp"

namespace tppinn::adapt {

/// An attempt's errors against its companion.
struct Comparison {
  std::vector<stage::Measurement> measurements{};  ///< by the companion's stages
  std::optional<stage::Trouble> trouble{};         ///< that the companion could not come through
};

struct Report {
  stage::Attempt attempt;
  Index steps = 0;  ///< of its optimisers
  stage::LocalError error{};
  ErrorIndicators indicators{};
  stage::Estimates unknowns{};
  std::vector<stage::Measurement> measurements{};  ///< of batched patches, by slab
  double growth_rate = 0;                          ///< likewise, as `stage::growth_rate` has it
  Comparison comparison{};                         ///< of any other ansatz, if it has a companion
};

enum class Decision : std::uint8_t { Accept, Retry };

struct Verdict {
  Decision decision;
  stage::ControllerState state;  ///< from which `plan_attempt` makes the next attempt
};

/// Whether the decision may turn on the report's comparison, which is otherwise only booked.
bool heeds_comparison(const stage::RunContext& context, const stage::Attempt& attempt);

Verdict decide(const stage::RunContext& context, stage::ControllerState state,
               const Report& report);

}  // namespace tppinn::adapt
