#include "tppinn/adapt/budget.hpp"

#include <algorithm>
#include <cmath>

#include "tppinn/adapt/ledger.hpp"
#include "tppinn/stage/ansatz.hpp"
#include "tppinn/stage/measurement.hpp"

namespace tppinn::adapt {

double error_budget(const stage::RunContext& context, const stage::Attempt& attempt) {
  // What SOAP leaves is rough, so its residual overstates the error.
  const bool is_measured =
      stage::is_batched(context, attempt) ||
      (attempt.steps > 0 && !context.problem().is_inverse() && !context.is_ill_posed);
  const double share = !context.problem().unknowns.empty() ? control.unknowns_share
                       : context.config.family             ? control.family_share
                       : is_measured                       ? control.measured_share
                                                           : control.residual_share;
  return share * context.config.training.tolerance.value_or(0);
}

// Local errors add in squares at worst, unless the equations magnify them. Each stage gets its
// share of what the error so far has left.
double target_of(const stage::RunContext& context, const stage::ControllerState& state,
                 const stage::Attempt& attempt) {
  const Interval& horizon = context.domain().time();
  const double budget = error_budget(context, attempt);
  if (budget == 0) return 0;
  // A budget for residuals is smaller since they do not show all of the error. One that has been
  // measured needs no such allowance.
  const double present = relative_error(context, state, state.ledger.latest);
  const double spent = (state.squared_error / (budget * budget)) +
                       std::pow(present / (control.measured_share * context.tolerance()), 2);
  const double left = (1 - spent) * horizon.length() / (horizon.upper - attempt.time.lower);
  // Patches make up cheaply for earlier errors. A network would need shorter stages, whose smaller
  // targets call for shorter ones again.
  const double least = attempt.has_polynomials() ? 0.25 : 1;
  const double share = std::clamp(left, least, 4.0) * attempt.time.length() / horizon.length();
  // Rough initial data makes the first stages very short. Together, they may have a tenth more.
  double target = budget * std::sqrt(share + std::pow(10 + attempt.stage, -2));
  for (const double start : state.rough_starts) {
    const double age = (attempt.time.upper - start) / horizon.length();
    target = std::max(target, std::min(control.most_rough_error,
                                       control.rough_share * budget / std::pow(age, 0.25)));
  }
  return std::max({control.least_local_error / 10, state.floor, state.caution * target});
}

// Local errors that add in squares make it grow as the root of the time.
double allowance_of(const stage::RunContext& context, const stage::ControllerState& state,
                    const stage::Attempt& attempt) {
  const Interval& horizon = context.domain().time();
  return state.caution * control.measured_share * context.tolerance() *
         std::sqrt((attempt.time.upper - horizon.lower) / horizon.length());
}

// A field that has died away is still as large, over the horizon, as it has been.
std::vector<double> least_sizes(const stage::RunContext& context,
                                const stage::ControllerState& state, bool is_network) {
  const stage::Measurement& whole = state.ledger.whole;
  std::vector<double> sizes = stage::by_field(context.problem(), whole.variances);
  const double share = is_network ? control.network_onset_share : control.onset_share;
  for (std::size_t n = 0; n < sizes.size(); ++n) {
    double onset = share * context.scales.driven()[context.problem().fields[n].component];
    if (!state.foreseen.empty()) onset = std::min(onset, state.foreseen[n]);
    if (!state.glimpsed.empty()) onset = std::max(onset, state.glimpsed[n]);
    sizes[n] = std::max(onset, sizes[n] * std::sqrt(whole.span / context.domain().time().length()));
  }
  return sizes;
}

}  // namespace tppinn::adapt
