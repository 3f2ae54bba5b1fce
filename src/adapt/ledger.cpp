#include "tppinn/adapt/ledger.hpp"

#include <algorithm>
#include <cmath>

#include "tppinn/adapt/budget.hpp"
#include "tppinn/stage/measurement.hpp"

namespace tppinn::adapt {
namespace {

using stage::Measurement;
using Cause = stage::Trouble::Cause;

// Least squares that damp a wave by a small part d leave a squared residual of d, and take 2 d of
// its energy.
constexpr double lost_per_residual = 2;
// In squares. Where the error that is followed has died out, so has the rest.
constexpr double most_carried = 1e3;
// In squares, of a field's own: an error beyond this only has to stay finite.
constexpr double most_error = 1e4;
// A mark is made each time that the error has grown so many times.
constexpr double mark_growth = 3;
constexpr std::size_t marks_kept = 3;

double largest_ratio(const std::vector<double>& errors, const std::vector<double>& sizes) {
  double largest = 0;
  for (std::size_t n = 0; n < errors.size(); ++n)
    largest = std::fmax(largest, errors[n] / sizes[n]);
  return largest;
}

bool is_blowing_up(const stage::RunContext& context, const stage::Ledger& ledger) {
  const Measurement& latest = ledger.latest;
  for (std::size_t c = 0; c < latest.means.size(); ++c) {
    const double size =
        std::hypot(latest.means[c] - ledger.whole.means[c], std::sqrt(latest.variances[c]));
    if (size > control.blow_up_size * context.scales.amplitudes()[c])
      return latest.span < control.blow_up_length * ledger.whole.span;
  }
  return false;
}

}  // namespace

Measurement merged(const Measurement& earlier, const Measurement& later) {
  Measurement both{
      earlier.span + later.span, later.means, later.variances, later.errors, {}, later.place};
  const double old = earlier.span / both.span;
  for (std::size_t c = 0; c < earlier.means.size(); ++c) {
    const double gap = earlier.means[c] - later.means[c];
    const auto mean = [&](double first, double second) {
      return (old * first) + (later.span / both.span * second);
    };
    both.means[c] += old * gap;
    both.variances[c] =
        mean(earlier.variances[c] + (later.span / both.span * gap * gap), later.variances[c]);
    both.errors[c] = mean(earlier.errors[c], later.errors[c]);
  }
  return both;
}

std::vector<double> relative_errors(const stage::RunContext& context,
                                    const Measurement& measurement) {
  const problem::Problem& problem = context.problem();
  std::vector<double> errors = stage::by_field(problem, measurement.errors);
  const std::vector<double> sizes = stage::sizes_of(context, measurement);
  for (std::size_t n = 0; n < errors.size(); ++n) {
    const double drive = control.onset_share * context.scales.driven()[problem.fields[n].component];
    if (errors[n] > 0) errors[n] /= sizes[n] > 2 * errors[n] ? sizes[n] : std::max(sizes[n], drive);
    errors[n] = std::min(errors[n], std::sqrt(most_error));
  }
  return errors;
}

stage::ControllerState book(const stage::RunContext& context, stage::ControllerState state,
                            Measurement measurement, double local) {
  stage::Ledger& ledger = state.ledger;
  const double now = context.domain().time().lower + ledger.whole.span;
  // Waves too short for the finer solution are lost to it, and only diffusion makes that harmless.
  const bool carries = !context.is_diffusive && context.domain().dimensions() > 0;
  for (std::size_t c = 0; c < measurement.errors.size(); ++c) {
    double& error = measurement.errors[c];
    double& unresolved = measurement.unresolved[c];
    const double most =
        most_error * (measurement.variances[c] + std::pow(context.scales.amplitudes()[c], 2));
    if (!std::isfinite(error + unresolved)) {
      ledger.trouble = {Cause::Singular, 1, measurement.place};
      ledger.trouble.place[expr::T] = now;
    }
    if (carries) unresolved *= lost_per_residual;
    if (carries && ledger.latest.span > 0)
      unresolved += std::min(ledger.latest.unresolved[c], most_carried * error);
    unresolved = std::fmin(unresolved, most);
    error = std::fmin(error + unresolved, most);
  }

  const std::vector<double> sizes =
      stage::sizes_of(context, measurement, least_sizes(context, state, false));
  const auto relative = [&](const Measurement& some) {
    return largest_ratio(stage::by_field(context.problem(), some.errors), sizes);
  };
  const double error = relative(measurement);
  const double growth = std::log(error / std::hypot(relative(ledger.latest), 2 * local));
  if (growth > 0 && local > 0 && ledger.latest.span > 0)
    state.length =
        std::min(state.length, measurement.span * std::max(0.5, control.most_growth / growth));

  ledger.whole = merged(ledger.whole, measurement);
  ledger.latest = std::move(measurement);
  if (ledger.marks.empty() || error > mark_growth * ledger.marks.back().error) {
    ledger.marks.push_back({ledger.whole.span, error});
    if (ledger.marks.size() > marks_kept) ledger.marks.erase(ledger.marks.begin());
  }
  if (control.margin * error <= context.tolerance()) ledger.held_for = ledger.whole.span;
  if (is_blowing_up(context, ledger)) {
    ledger.trouble = {Cause::BlowUp, 1, ledger.latest.place};
    ledger.trouble.place[expr::T] = now;
  }
  return state;
}

double relative_error(const stage::RunContext& context, const stage::ControllerState& state,
                      const Measurement& span) {
  return largest_ratio(stage::by_field(context.problem(), span.errors),
                       stage::sizes_of(context, span, least_sizes(context, state, false)));
}

Estimate estimate_error(const stage::RunContext& context, const stage::ControllerState& state) {
  // The first release's error field was one sample, so what it had beyond the residuals counted
  // double.
  const double drift = state.squared_drift / context.domain().time().length();
  const double unmeasured =
      std::sqrt(state.squared_error + drift + (3 * std::max(0.0, drift - state.squared_error)));
  Estimate estimate{relative_errors(context, state.ledger.whole), 0};
  for (double& error : estimate.fields) {
    if (state.ledger.trouble.cause == Cause::Singular) error = std::sqrt(most_error);
    estimate.bound = std::max(
        estimate.bound, std::hypot(control.margin * error, control.residual_margin * unmeasured));
    error = std::hypot(error, unmeasured);
  }
  return estimate;
}

}  // namespace tppinn::adapt
