#include "adapt/controllers.hpp"
#include "tppinn/adapt/planning.hpp"

namespace tppinn::adapt {

// Shortens the stage and widens the network in turn, as far as each is free.
Proposal adapt_network(const stage::RunContext& context, stage::ControllerState state,
                       const Report& report, double goal, Outcome outcome) {
  const stage::Attempt& attempt = report.attempt;
  if (outcome == Outcome::Met) {
    if (report.steps < control.few_steps && attempt.retries == 0) state.length *= control.stretch;
    if (report.steps > control.many_steps) state.length /= control.stretch;
    return {std::move(state), false};
  }
  const bool may_shorten = may_resize(context) || may_cut(context, attempt, expr::T);
  // Each halving gains a little, and would go on for ever if it were always tried first.
  const bool is_short =
      attempt.time.length() < std::ldexp(context.scales.time(), -1 - state.widenings);
  if (may_widen(context, attempt, state) &&
      (!may_shorten || is_short || attempt.retries % 2 == 1)) {
    ++state.widenings;
  } else if (may_resize(context)) {
    state.length /= 2;
  } else {
    return recut(context, std::move(state), report, goal, outcome);
  }
  return {std::move(state), true};
}

}  // namespace tppinn::adapt
