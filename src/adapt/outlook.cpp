#include "tppinn/adapt/outlook.hpp"

#include <algorithm>
#include <cmath>

#include "tppinn/adapt/budget.hpp"
#include "tppinn/adapt/ledger.hpp"
#include "tppinn/stage/ansatz.hpp"
#include "tppinn/stage/measurement.hpp"

namespace tppinn::adapt {
namespace {

using Cause = stage::Trouble::Cause;

// A run with fewer stages left than this is finished in any case.
constexpr double few_stages = 100;

/// The error over the horizon if the fields stay as large as they are, and the errors grow no more.
/// Diffusion may yet remove those, so there only what is behind counts.
double certain_error(const stage::RunContext& context, const stage::ControllerState& state,
                     double rest) {
  const stage::Ledger& ledger = state.ledger;
  stage::Measurement ahead = ledger.latest;
  ahead.span = rest;
  for (std::size_t c = 0; c < ahead.errors.size(); ++c) {
    if (context.is_diffusive) ahead.errors[c] = 0;
    const double driven = control.onset_share * context.scales.driven()[c];
    ahead.variances[c] = std::max({ahead.variances[c], ledger.whole.variances[c], driven * driven});
  }
  return std::ranges::max(relative_errors(context, merged(ledger.whole, ahead)));
}

/// What the error will yet grow by, if it goes on as a power of the time.
double foreseen_growth(const stage::Ledger& ledger, double error, double rest) {
  const stage::Mark& then = ledger.marks.front();
  const double now = ledger.whole.span;
  if (!(then.time < now && then.error < error)) return 1;
  const double power = std::log(error / then.error) / std::log(now / then.time);
  return std::min(std::pow(1 + (rest / now), power), control.most_foreseen_growth);
}

std::optional<stage::ControllerState> next_pass(const stage::RunContext& context,
                                                const stage::ControllerState& state, double error) {
  const stage::Ledger& ledger = state.ledger;
  const bool is_network = stage::choose_ansatz(context, 1).kind == problem::AnsatzKind::Mlp;
  const double least =
      (is_network ? control.least_network_error : control.least_local_error) / context.tolerance();
  const bool has_gained = state.pass == 1 || ledger.whole.span > state.last_pass.time ||
                          error < state.last_pass.error / 2;
  // Stages that the user has kept, by making the horizon longer, stay as they are.
  if (state.end != context.domain().time().upper || state.pass >= control.most_passes ||
      !has_gained || state.caution <= least ||
      !context.config.training.stage(1).optimizers.empty()) {
    return std::nullopt;
  }
  stage::ControllerState next;
  next.pass = state.pass + 1;
  next.last_pass = {ledger.whole.span, error};
  next.caution =
      std::max(least, state.caution * (is_network ? control.network_pass_aim : control.pass_aim) *
                          context.tolerance() / error);
  // A network that cannot come near would only spend its steps.
  if (is_network && next.caution == least) return std::nullopt;
  next.foreseen = stage::sizes_of(context, ledger.whole);
  return next;
}

}  // namespace

bool is_from_trouble(const stage::Ledger& ledger, double error) {
  constexpr double share = 0.1;
  return ledger.trouble.error > share * error;
}

Outlook look_ahead(const stage::RunContext& context, const stage::ControllerState& state,
                   double time) {
  const stage::Ledger& ledger = state.ledger;
  if (ledger.whole.span == 0 || !context.config.training.tolerance) return {};
  const Interval& horizon = context.domain().time();
  const double rest = horizon.upper - time;
  const double present = relative_error(context, state, ledger.latest);
  const double certain = rest > 0 ? certain_error(context, state, rest)
                                  : std::ranges::max(relative_errors(context, ledger.whole));
  const bool is_lost =
      present > std::max(control.lost, context.tolerance()) || ledger.trouble.error >= 1;
  // On the way, only what is beyond doubt ends a pass.
  const bool is_out = rest > 0 ? is_lost || (certain > context.tolerance() &&
                                             rest > (1 - control.nearly_done) * horizon.length())
                               : control.margin * certain > context.tolerance();
  if (!is_out) return {certain};

  const double error = rest > 0 ? std::max(certain, present) : certain;
  Outlook outlook{error * foreseen_growth(ledger, present, rest)};
  if (!is_from_trouble(ledger, std::min(error, 1.0)))
    outlook.next_pass = next_pass(context, state, outlook.error);
  // Optimisers that the user has set are run to the end.
  outlook.is_hopeless = !outlook.next_pass && context.config.training.stage(1).optimizers.empty() &&
                        (is_lost || rest > few_stages * ledger.latest.span ||
                         ledger.trouble.cause == Cause::Settings);
  return outlook;
}

}  // namespace tppinn::adapt
