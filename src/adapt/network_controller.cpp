#include "adapt/controllers.hpp"
#include "tppinn/adapt/planning.hpp"
#include "tppinn/stage/waves.hpp"

namespace tppinn::adapt {
namespace {

/// SOAP gets the steps that the goal would have needed. Where those are few or many, the stage's
/// length moves instead. A miss is trained on from where it stands.
Proposal adapt_budget(const stage::RunContext& context, stage::ControllerState state,
                      const Report& report, double goal, Outcome outcome) {
  const double factor = std::pow(report.error.equations / (control.soap_aim / control.aim * goal),
                                 1 / control.soap_order);
  const auto steps = static_cast<double>(report.steps);
  state.steps = steps * std::clamp(factor, 0.6, 3.0);
  if (may_resize(context) && state.steps > control.many_soap_steps) {
    state.length /= outcome == Outcome::Met ? control.stretch : 2;
    state.steps /= control.stretch;
  } else if (state.steps < control.few_soap_steps) {
    state.length *=
        std::clamp(control.few_soap_steps / (steps * factor), control.stretch, control.most_pieces);
    state.steps = control.few_soap_steps;
  }
  return {std::move(state), true};
}

}  // namespace

// Shortens the stage and widens the network in turn, as far as each is free.
Proposal adapt_network(const stage::RunContext& context, stage::ControllerState state,
                       const Report& report, double goal, Outcome outcome) {
  const stage::Attempt& attempt = report.attempt;
  if (attempt.steps > 0) return adapt_budget(context, std::move(state), report, goal, outcome);
  if (outcome == Outcome::Met) {
    if (report.steps < control.few_steps && attempt.retries == 0) state.length *= control.stretch;
    if (report.steps > control.many_steps) state.length /= control.stretch;
    return {std::move(state), false};
  }
  // A stage that cannot be shortened may fall into a false minimum, which other first weights miss.
  if (context.is_ill_posed && may_widen(context, attempt, state) && state.widenings == 0 &&
      report.error.equations > control.lost && attempt.retries < 2) {
    state.starts_afresh = true;
    return {std::move(state), true};
  }
  const bool may_shorten = may_resize(context) || may_cut(context, attempt, expr::T);
  // Each halving gains a little, and would go on for ever if it were always tried first.
  const bool is_short =
      attempt.time.length() < std::ldexp(context.scales.time(), -1 - state.widenings);
  const bool needs_width = !may_shorten || is_short || attempt.retries % 2 == 1;
  // A stage that has been stretched may miss by far for that alone.
  const bool is_far = attempt.time.length() < control.stretch * context.scales.time() &&
                      report.error.equations > control.far_miss * attempt.target;
  const bool suits_soap = context.tolerance() >= control.soap_reach &&
                          (context.config.family || !stage::default_waves(context).empty());
  if (may_widen(context, attempt, state) && suits_soap && (needs_width || is_far)) {
    state.steps = control.first_soap_steps;
    state.misses.clear();
  } else if (may_widen(context, attempt, state) && needs_width) {
    ++state.widenings;
  } else if (may_resize(context)) {
    state.length /= 2;
  } else {
    return recut(context, std::move(state), report, goal, outcome);
  }
  return {std::move(state), true};
}

}  // namespace tppinn::adapt
