#include "tppinn/adapt/controller.hpp"

#include <numeric>

#include "adapt/controllers.hpp"
#include "tppinn/adapt/budget.hpp"
#include "tppinn/adapt/ledger.hpp"
#include "tppinn/adapt/planning.hpp"
#include "tppinn/stage/measurement.hpp"

namespace tppinn::adapt {
namespace {

using Cause = stage::Trouble::Cause;

bool is_rounding(double error) { return error < 1e3 * control.least_local_error; }

/// The longest that a stage may be, where errors could grow at this rate.
double safe_length(const stage::ControllerState& state, double rate) {
  return std::max(control.most_growth, control.exposure_stretch * state.exposure) / rate;
}

network::Box worst_patch(const stage::RunContext& context, const Report& report) {
  const std::vector<double>& squares = report.error.squares;
  return network::Partition{context.domain().box, report.attempt.cuts}.box_of(
      std::ranges::max_element(squares) - squares.begin());
}

bool holds_a_shock(const stage::RunContext& context, const network::Box& patch) {
  const double least =
      context.domain().dimensions() > 1 ? control.shock_width_in_a_plane : control.shock_width;
  return !context.is_diffusive &&
         std::ranges::any_of(context.domain().space_axes(), [&](expr::Axis axis) {
           return patch[axis].length() < least * context.scales.length(axis);
         });
}

/// Whether stages and patches are shrinking towards one point, as they would for ever where a shock
/// forms. What the config's own features need does not count.
bool is_breaking(const stage::RunContext& context, const Report& report) {
  const Interval& time = report.attempt.time;
  const network::Box patch = worst_patch(context, report);
  if (report.measurements.empty() || !holds_a_shock(context, patch) ||
      time.length() > control.shock_length * (time.lower - context.domain().time().lower)) {
    return false;
  }
  network::Box box = context.domain().box;
  box[expr::T] = time;
  const network::Partition seen{
      box, context.features.resolve(box, {}, problem::Axes().set().reset(expr::T), 1 << 14)};
  network::Vector middle{};
  std::ranges::transform(patch, middle.begin(), &Interval::middle);
  const network::Box cell = seen.box_of(seen.locate(middle));
  return std::ranges::any_of(context.domain().space_axes(), [&](expr::Axis axis) {
    return patch[axis].length() < control.shock_width_in_a_plane * cell[axis].length();
  });
}

/// Whether the attempt begins the run, or begins at a jump in time.
bool begins_anew(const stage::RunContext& context, const stage::Attempt& attempt) {
  return attempt.stage == 1 ||
         std::ranges::binary_search(context.features.jumps(context.domain().box, expr::T),
                                    attempt.time.lower);
}

/// Keeps the sizes that a fair attempt has shown, so that a shorter one is not held to its own.
void glimpse(const stage::RunContext& context, const Report& report,
             stage::ControllerState& state) {
  if (report.measurements.empty() || report.error.equations > 2 * control.lost) return;
  const stage::Measurement& seen = report.measurements.back();
  const std::vector<double> sizes = stage::by_field(context.problem(), seen.variances);
  state.glimpsed.resize(sizes.size());
  for (std::size_t n = 0; n < sizes.size(); ++n) {
    state.glimpsed[n] = std::fmax(
        state.glimpsed[n], sizes[n] * std::sqrt(seen.span / context.domain().time().length()));
  }
}

/// Records by how much the attempt missed. Returns nothing if more effort has stopped helping.
std::optional<Outcome> weigh(double excess, bool is_shock, bool is_rough,
                             stage::ControllerState& state) {
  std::vector<double>& misses = state.misses;
  const bool helps = is_rough || misses.size() < control.fair_trial ||
                     misses[misses.size() - control.fair_trial] > control.least_gain * excess;
  const bool is_stubborn = !misses.empty() && misses.back() < control.stubborn_gain * excess;
  misses.push_back(excess);
  if (excess <= control.near_enough) {
    // What raised the floor, such as a jump in the initial data, may have passed.
    if (misses.size() == 1) state.floor /= 2;
    return Outcome::Met;
  }
  if (!helps || (is_stubborn && is_shock) || misses.size() > control.most_retries)
    return std::nullopt;
  return is_stubborn ? Outcome::Stubborn : Outcome::Missed;
}

/// Notes an attempt that stands though it missed its target, if it is the worst such.
void note_trouble(const stage::RunContext& context, const Report& report, Cause cause, double error,
                  stage::Trouble& trouble) {
  if (error <= trouble.error) return;
  if (is_rounding(error)) cause = Cause::Rounding;
  trouble = {.cause = cause, .error = error};
  std::ranges::transform(worst_patch(context, report), trouble.place.begin(), &Interval::middle);
  trouble.place[expr::T] = report.attempt.time.lower;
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

bool is_noise(const Report& report, const stage::ControllerState& state) {
  const stage::LocalError& error = report.error;
  const bool is_shared = 2 * report.unknowns.systematic > report.unknowns.misfit;
  return error.equations > control.near_enough * report.attempt.target &&
         error.misfit > control.noisy_misfit * error.equations &&
         (!is_shared || state.misses.size() >= control.attempts_to_fit) &&
         report.attempt.retries < static_cast<int>(control.most_retries);
}

/// Diffusion damps what a short residual does, as at a kink. There a network's target rises to the
/// residual at which its companion would find it at its allowance. In waves such an error shows
/// only later, and between a family's members there is only the residual to go by.
double credited_target(const stage::RunContext& context, const stage::ControllerState& state,
                       const Report& report) {
  const stage::Attempt& attempt = report.attempt;
  const std::vector<stage::Measurement>& spans = report.comparison.measurements;
  if (!heeds_comparison(context, attempt) || spans.empty() || report.comparison.trouble)
    return attempt.target;
  const stage::Measurement whole =
      std::accumulate(spans.begin(), spans.end(), stage::Measurement(), merged);
  const double measured =
      std::max(relative_error(context, state, whole), relative_error(context, state, spans.back()));
  const double enough = report.error.equations * allowance_of(context, state, attempt) / measured;
  return enough > attempt.target ? std::min(enough, control.most_credit * attempt.target)
                                 : attempt.target;
}

Verdict judge(const stage::RunContext& context, stage::ControllerState state,
              const Report& report) {
  const stage::Attempt& attempt = report.attempt;
  const stage::LocalError& error = report.error;
  state.length = attempt.time.length();
  state.cuts = attempt.cuts;
  state.starts_afresh = false;
  if (is_noise(report, state)) {
    state.inference.data_weight *= control.reweighting;
    return {Decision::Retry, std::move(state)};
  }

  if (const double safe = safe_length(state, report.growth_rate);
      may_resize(context) && state.length > control.stretch * safe &&
      attempt.retries < static_cast<int>(control.most_retries)) {
    state.length = std::max(safe, state.length / control.most_pieces);
    return {Decision::Retry, std::move(state)};
  }

  const bool is_noisy = attempt.inference.data_weight < 1;
  const double target = is_noisy ? std::min(attempt.target, error.misfit / control.below_noise)
                                 : credited_target(context, state, report);
  const bool may_be_rough = context.is_diffusive && begins_anew(context, attempt) &&
                            !report.measurements.empty() && !is_rounding(error.equations);
  const auto weighed =
      weigh(error.equations / target, holds_a_shock(context, worst_patch(context, report)),
            may_be_rough, state);
  const Outcome outcome = weighed.value_or(Outcome::Met);
  if (!weighed) state.floor = std::max(target, 2 * error.equations);
  // Levenberg-Marquardt need not strive again for a residual that this stage could do without.
  if (outcome == Outcome::Met && attempt.steps == 0 &&
      error.equations > control.near_enough * attempt.target)
    state.floor = std::max(state.floor, error.equations);
  if (outcome == Outcome::Stubborn && may_be_rough) state.rough_starts = {attempt.time.lower};
  if (outcome != Outcome::Met) glimpse(context, report, state);

  const double goal = control.aim * std::max(target, state.floor);
  auto [next, can_do_more] = (attempt.has_polynomials() ? adapt_patches : adapt_network)(
      context, std::move(state), report, goal, outcome);
  if (outcome != Outcome::Met && can_do_more) return {Decision::Retry, std::move(next)};
  if (!weighed || outcome != Outcome::Met) {
    const bool is_free = attempt.hidden.empty() && (!weighed || may_resize(context));
    note_trouble(context, report, is_free ? Cause::Roughness : Cause::Settings, error.equations,
                 next.ledger.trouble);
  }
  if (is_breaking(context, report))
    note_trouble(context, report, Cause::Roughness, 1, next.ledger.trouble);
  next.misses.clear();
  next.exposure = report.growth_rate * attempt.time.length();
  next.length = std::min(next.length, safe_length(next, report.growth_rate));
  return {Decision::Accept, std::move(next)};
}

}  // namespace

bool heeds_comparison(const stage::RunContext& context, const stage::Attempt& attempt) {
  return context.is_diffusive && !attempt.has_polynomials() && !context.config.family;
}

Verdict decide(const stage::RunContext& context, stage::ControllerState state,
               const Report& report) {
  const stage::Attempt& attempt = report.attempt;
  // Optimisers that the user has set are run as they are, once.
  if (attempt.target > 0 && context.config.training.stage(attempt.stage).optimizers.empty()) {
    Verdict verdict = judge(context, std::move(state), report);
    if (verdict.decision == Decision::Retry) return verdict;
    state = std::move(verdict.state);
  } else if (report.error.equations >
             control.near_enough * credited_target(context, state, report)) {
    note_trouble(context, report, Cause::Settings, report.error.equations, state.ledger.trouble);
  }
  if (context.config.training.sparse && drop_insignificant(report.unknowns, state.inference)) {
    state.cuts = attempt.cuts;
    return {Decision::Retry, std::move(state)};
  }
  if (attempt.stage == 1) state.end = context.domain().time().upper;
  for (const stage::Measurement& measurement : report.measurements)
    state = book(context, std::move(state), measurement, report.error.equations);
  for (const stage::Measurement& measurement : report.comparison.measurements)
    state = book(context, std::move(state), measurement, 0);
  if (report.comparison.trouble) state.ledger.trouble = *report.comparison.trouble;
  if (report.measurements.empty() && report.comparison.measurements.empty())
    state.squared_error += std::pow(report.error.equations, 2);
  return {Decision::Accept, std::move(state)};
}

}  // namespace tppinn::adapt
