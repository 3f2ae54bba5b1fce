#include "tppinn/adapt/controller.hpp"

#include "adapt/controllers.hpp"
#include "tppinn/adapt/options.hpp"

namespace tppinn::adapt {
namespace {

/// Whether the work so far is within the share of the horizon that is behind, and a tenth more.
bool can_afford_more(const stage::RunContext& context, const stage::Attempt& attempt,
                     const stage::ControllerState& state) {
  const Interval& horizon = context.domain().time();
  double features = 1;
  for (const expr::Axis axis : context.domain().axes())
    features *= context.domain().box[axis].length() / context.scales.length(axis);
  const double most = state.pass == 1
                          ? control.least_first_work + (control.work_per_feature * features)
                          : control.least_later_work + (control.work_growth * state.last_work);
  return !attempt.has_polynomials() ||
         state.work < most * (0.1 + ((attempt.time.upper - horizon.lower) / horizon.length()));
}

/// Records the attempt's error, and raises the floor where more effort has stopped helping.
Outcome weigh(double error, double target, bool is_affordable, stage::ControllerState& state) {
  std::vector<double>& misses = state.misses;
  const bool helps = misses.size() < control.fair_trial ||
                     misses[misses.size() - control.fair_trial] > control.least_gain * error;
  const bool is_stubborn = !misses.empty() && misses.back() < control.stubborn_gain * error;
  misses.push_back(error);
  if (error <= control.near_enough * target && is_affordable) {
    // What raised the floor, such as a jump in the initial data, may have passed.
    if (misses.size() == 1) state.floor /= 2;
    return Outcome::Met;
  }
  if (helps && is_affordable && misses.size() <= control.most_retries)
    return is_stubborn ? Outcome::Stubborn : Outcome::Missed;
  state.floor = std::max(target, 2 * error);
  return Outcome::Met;
}

/// Holds at zero the unknowns that cannot be told from it. Returns whether there are new ones.
bool drop_insignificant(const stage::Estimates& unknowns, stage::Inference& inference) {
  const std::size_t before = inference.zeros.size();
  for (Index n = 0; n < std::ssize(unknowns.covariance); ++n) {
    if (std::abs(unknowns.values[n]) < control.significance * std::sqrt(unknowns.covariance[n][n]))
      inference.zeros.push_back(n);
  }
  return inference.zeros.size() > before;
}

Verdict judge(const stage::RunContext& context, stage::ControllerState state,
              const Report& report) {
  const auto& [attempt, steps, error, indicators, unknowns] = report;
  state.work += static_cast<double>(std::ssize(error.squares) * steps);
  state.length = attempt.time.length();
  state.cuts = attempt.cuts;
  if (error.equations > control.near_enough * attempt.target &&
      error.misfit > control.noisy_misfit * error.equations &&
      attempt.retries < static_cast<int>(control.most_retries)) {
    state.inference.data_weight *= control.reweighting;
    return {Decision::Retry, std::move(state)};
  }

  const bool is_noisy = attempt.inference.data_weight < 1;
  const double target =
      is_noisy ? std::min(attempt.target, error.misfit / control.below_noise) : attempt.target;
  const Outcome outcome =
      weigh(error.equations, target, can_afford_more(context, attempt, state), state);
  const double goal = control.aim * std::max(target, state.floor);
  auto [next, can_do_more] = (attempt.has_polynomials() ? adapt_patches : adapt_network)(
      context, std::move(state), report, goal, outcome);
  if (outcome != Outcome::Met && can_do_more) return {Decision::Retry, std::move(next)};
  next.misses.clear();
  return {Decision::Accept, std::move(next)};
}

}  // namespace

Verdict decide(const stage::RunContext& context, stage::ControllerState state,
               const Report& report) {
  const stage::Attempt& attempt = report.attempt;
  // Optimisers that the user has set are run as they are, once.
  if (attempt.target > 0 && context.config.training.stage(attempt.stage).optimizers.empty()) {
    Verdict verdict = judge(context, std::move(state), report);
    if (verdict.decision == Decision::Retry) return verdict;
    state = std::move(verdict.state);
  }
  if (context.config.training.sparse && drop_insignificant(report.unknowns, state.inference)) {
    state.cuts = attempt.cuts;
    return {Decision::Retry, std::move(state)};
  }
  if (attempt.stage == 1) state.end = context.domain().time().upper;
  state.squared_size += report.error.size * report.error.size * attempt.time.length();
  state.squared_error += report.error.equations * report.error.equations;
  return {Decision::Accept, std::move(state)};
}

}  // namespace tppinn::adapt
