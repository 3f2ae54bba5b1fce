#include "tppinn/adapt/planning.hpp"

#include <algorithm>

#include "tppinn/adapt/budget.hpp"
#include "tppinn/stage/ansatz.hpp"
#include "tppinn/stage/design.hpp"

namespace tppinn::adapt {
namespace {

using problem::StagePlan;

double wanted_length(const stage::RunContext& context, const stage::ControllerState& state,
                     const stage::Attempt& attempt) {
  double first = context.scales.time();
  if (attempt.has_polynomials())
    first = std::min(first, control.first_responses * context.scales.response_time());
  if (state.length == 0) return first;
  // After a jump, what the stage before has learnt may not hold.
  const bool follows_jump = std::ranges::binary_search(
      context.features.jumps(context.domain().box, expr::T), attempt.time.lower);
  return std::max(follows_jump ? std::min(first, state.length) : state.length,
                  least_length(context, attempt.time.lower));
}

/// Of an attempt that has its start and its cuts in space.
double stage_end(const stage::RunContext& context, const stage::ControllerState& state,
                 const stage::Attempt& attempt, double until) {
  const problem::Domain& domain = context.domain();
  const double start = attempt.time.lower;
  if (context.problem().is_inverse()) return domain.time().upper;
  network::Box box = domain.box;
  box[expr::T] = {start, std::min(until, domain.time().upper)};
  const std::vector<double> jumps = context.features.jumps(box, expr::T);
  const double limit = jumps.empty() ? box[expr::T].upper : jumps.front();

  const std::vector<double>& edges = context.config.training.edges;
  if (!edges.empty()) {
    // After the horizon has grown, a start may lie just short of an edge: skip that sliver.
    auto next = std::ranges::upper_bound(edges, start);
    if (*next < limit && *next - start < (*next - *std::prev(next)) / 4) ++next;
    return *next;
  }
  if (!may_resize(context)) return limit;
  const double count = std::ceil(((limit - start) / wanted_length(context, state, attempt)) - 0.1);
  box[expr::T].upper = count <= 1 ? limit : start + ((limit - start) / count);
  return context.features.clear_until(box, attempt.cuts);
}

std::vector<double> even_cuts(const Interval& side, double count) {
  return network::spread_cuts({side.lower, side.upper}, {count});
}

std::vector<double> cuts_in_space(const stage::RunContext& context,
                                  const stage::ControllerState& state,
                                  const stage::Attempt& attempt, expr::Axis axis) {
  const Interval side = context.domain().box[axis];
  if (const auto& patches = context.config.training.stage(attempt.stage).patches) {
    return even_cuts(side, static_cast<double>((*patches)[axis]));
  }
  if (!may_cut(context, attempt, axis)) return {};
  if (!state.cuts[axis].empty()) return state.cuts[axis];
  const bool is_alone = context.domain().dimensions() == 1 && !may_cut(context, attempt, expr::T);
  return even_cuts(
      side, std::clamp(side.length() / (control.first_width * context.scales.length(axis)), 2.0,
                       is_alone ? control.most_first_patches : control.most_first_strips));
}

std::vector<double> cuts_in_time(const stage::RunContext& context,
                                 const stage::ControllerState& state,
                                 const stage::Attempt& attempt) {
  const std::vector<double>& edges = context.config.training.edges;
  const bool is_inverse = context.problem().is_inverse();
  if (is_inverse && !edges.empty()) return {edges.begin() + 1, edges.end() - 1};

  std::vector<double> cuts;
  if (may_cut(context, attempt, expr::T)) {
    const double length = attempt.time.length();
    const auto before = static_cast<double>(state.cuts[expr::T].size() + 1);
    const double count = state.length > 0
                             ? before * length / state.length
                             : std::min(length / context.scales.time(), control.most_first_slabs);
    cuts = attempt.retries > 0 ? state.cuts[expr::T] : even_cuts(attempt.time, count);
  }
  return is_inverse && !may_cut(context, attempt, expr::T) ? context.domain().breaks : cuts;
}

/// The attempt's cuts, with what it takes to see the config's features. A flux's jump is an
/// interface whatever the user has set.
network::Cuts with_features(const stage::RunContext& context, const stage::Attempt& attempt) {
  network::Box box = context.domain().box;
  box[expr::T] = attempt.time;
  network::Cuts cuts = attempt.cuts;
  problem::Axes free;
  for (const expr::Axis axis : expr::all_axes) {
    free[axis] = may_cut(context, attempt, axis);
    if (!free[axis] && std::ranges::count(context.problem().fluxes, axis, &problem::Flux::axis) > 0)
      cuts[axis] = problem::pin(box[axis], cuts[axis], context.features.jumps(box, axis));
  }
  return context.features.resolve(box, cuts, free, stage::most_patches(context, attempt));
}

/// Zero unless the optimiser is the engine's to choose, and SOAP is the better one.
Index soap_steps(const stage::RunContext& context, const stage::ControllerState& state,
                 const stage::Attempt& attempt) {
  if (attempt.has_polynomials() || !context.config.training.stage(attempt.stage).optimizers.empty())
    return 0;
  const Index most = context.tolerance() < control.soap_reach ? control.most_lm_weights_if_fine
                                                              : control.most_lm_weights;
  if (stage::StageDesign(context, attempt).architecture.network_size() <= most) return 0;
  return std::llround(state.steps > 0 ? state.steps : control.first_soap_steps);
}

}  // namespace

bool may_cut(const stage::RunContext& context, const stage::Attempt& attempt, expr::Axis axis) {
  const StagePlan& plan = context.config.training.stage(attempt.stage);
  if (context.domain().box[axis].length() == 0 || plan.adaptive_slopes || !plan.optimizers.empty())
    return false;
  if (axis != expr::T) return !plan.patches && attempt.has_polynomials();
  // Stages of given lengths can still be cut inside; but with observations, every cut ends a stage.
  const bool has_edges = !context.config.training.edges.empty();
  return context.problem().is_inverse() ? !has_edges : has_edges && attempt.has_polynomials();
}

// In an ill-posed problem, a later stage would start from short waves that this one has let grow.
bool may_resize(const stage::RunContext& context) {
  return context.config.training.edges.empty() && !context.problem().is_inverse() &&
         !context.is_ill_posed;
}

double least_length(const stage::RunContext& context, double start) {
  return control.least_length *
         std::max(std::abs(start), control.least_length * context.domain().time().length());
}

bool may_widen(const stage::RunContext& context, const stage::Attempt& attempt,
               const stage::ControllerState& state) {
  return context.config.training.stage(attempt.stage).hidden.empty() &&
         !attempt.has_polynomials() && state.widenings < control.most_widenings;
}

stage::Attempt plan_attempt(const stage::RunContext& context, const stage::ControllerState& state,
                            Index number, double start, int retries, double until) {
  const StagePlan& plan = context.config.training.stage(number);
  const stage::Ansatz ansatz = stage::choose_ansatz(context, number, state.caution);
  stage::Attempt attempt{
      .stage = number,
      .retries = retries,
      .time = {start, start},
      .hidden = plan.hidden,
      .degree = ansatz.degree,
      .least_sizes = least_sizes(context, state, ansatz.kind == problem::AnsatzKind::Mlp),
      .inference = state.inference};
  if (attempt.hidden.empty() && ansatz.kind == problem::AnsatzKind::Mlp) {
    const double neurons = control.first_neurons * std::pow(control.widening, state.widenings);
    attempt.hidden.assign(control.depth,
                          state.steps > 0 ? control.soap_neurons : std::llround(neurons));
  }
  for (const expr::Axis axis : context.domain().space_axes()) {
    attempt.cuts[axis] = cuts_in_space(context, state, attempt, axis);
  }
  attempt.time.upper = stage_end(context, state, attempt, until);
  attempt.cuts[expr::T] = cuts_in_time(context, state, attempt);
  attempt.cuts = with_features(context, attempt);
  attempt.steps = soap_steps(context, state, attempt);
  attempt.target = target_of(context, state, attempt);
  return attempt;
}

}  // namespace tppinn::adapt
