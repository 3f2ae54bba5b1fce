#include "tppinn/adapt/budget.hpp"

#include <algorithm>
#include <cmath>

namespace tppinn::adapt {
namespace {

/// What all stages' local errors together may be.
double error_budget(const stage::RunContext& context, const stage::ControllerState& state) {
  const double share =
      context.problem().unknowns.empty() ? control.budget_share : control.unknowns_share;
  return state.caution * share * context.config.training.tolerance.value_or(0) / control.margin;
}

}  // namespace

// The stages' errors add in squares, and each gets its share of what the earlier ones have left.
double target_of(const stage::RunContext& context, const stage::ControllerState& state,
                 const stage::Attempt& attempt) {
  const Interval& horizon = context.domain().time();
  const double budget = std::pow(error_budget(context, state), 2);
  if (budget == 0) return 0;
  const double even = budget / horizon.length();
  const double left = (budget - state.squared_error) / (horizon.upper - attempt.time.lower);
  const double rate = left > 0 ? std::clamp(left, even / 16, 4 * even) : even;
  // Rough initial data makes the first stages very short. Together, they may have a tenth more.
  const double start_up = budget / std::pow(10 + attempt.stage, 2);
  return std::max({control.least_local_error / 10, state.floor,
                   std::sqrt(start_up + (rate * attempt.time.length()))});
}

double estimate_error(const stage::ControllerState& state, double span) {
  // Where the drift has outgrown the local errors, it is one sample along a few directions, and may
  // have been a lucky one. So that part counts double.
  const double drift = state.squared_drift / span;
  return std::sqrt(state.squared_error + drift + (3 * std::max(0.0, drift - state.squared_error)));
}

std::optional<stage::ControllerState> next_pass(const stage::RunContext& context,
                                                const stage::ControllerState& state) {
  const Interval& horizon = context.domain().time();
  const double excess = control.margin * estimate_error(state, horizon.length()) /
                        context.config.training.tolerance.value_or(INFINITY);
  const double local = std::sqrt(state.squared_error);
  // Stages that the user has kept, by making the horizon longer, stay as they are.
  const bool may_start_again = state.end == horizon.upper && state.pass < control.most_passes;
  const bool is_from_growth = local < control.near_enough * error_budget(context, state);
  if (excess <= 1 || !may_start_again || !is_from_growth ||
      local < excess * control.least_local_error)
    return std::nullopt;

  const double wanted = std::max(local / (excess * control.pass_safety), control.least_local_error);
  stage::ControllerState next;
  next.pass = state.pass + 1;
  next.last_work = state.work;
  next.caution = wanted / error_budget(context, next);
  return next;
}

}  // namespace tppinn::adapt
