#include "tppinn/adapt/planning.hpp"

#include <algorithm>

#include "tppinn/adapt/budget.hpp"
#include "tppinn/stage/ansatz.hpp"

namespace tppinn::adapt {
namespace {

using problem::StagePlan;

double stage_end(const stage::RunContext& context, const stage::ControllerState& state,
                 double start) {
  const problem::Domain& domain = context.domain();
  if (context.problem().is_inverse()) return domain.time().upper;
  const auto next_break = std::ranges::upper_bound(domain.breaks, start);
  const double limit = next_break == domain.breaks.end() ? domain.time().upper : *next_break;

  const std::vector<double>& edges = context.config.training.edges;
  if (!edges.empty()) {
    // After the horizon has grown, a start may lie just short of an edge: skip that sliver.
    auto next = std::ranges::upper_bound(edges, start);
    if (*next < limit && *next - start < (*next - *std::prev(next)) / 4) ++next;
    return *next;
  }
  if (!may_resize(context)) return limit;
  const double wanted = state.length > 0 ? state.length : context.scales.time();
  const double count = std::ceil(
      ((limit - start) / std::max(wanted, domain.time().length() / control.most_stages)) - 0.1);
  return count <= 1 ? limit : start + ((limit - start) / count);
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

/// With the breaks among them, each in place of any cut that would leave a sliver beside it.
std::vector<double> with_breaks(const problem::Domain& domain, std::vector<double> cuts) {
  const std::vector<double> edges =
      network::Partition{domain.box, network::in_time(cuts)}.edges(expr::T);
  for (const double time : domain.breaks) {
    const auto above = std::ranges::upper_bound(edges, time);
    const double sliver = (*above - *std::prev(above)) / 3;
    std::erase_if(cuts, [&](double cut) { return std::abs(cut - time) < sliver; });
  }
  cuts.insert(cuts.end(), domain.breaks.begin(), domain.breaks.end());
  std::ranges::sort(cuts);
  return cuts;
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
  return is_inverse ? with_breaks(context.domain(), cuts) : cuts;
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

bool may_widen(const stage::RunContext& context, const stage::Attempt& attempt,
               const stage::ControllerState& state) {
  return context.config.training.stage(attempt.stage).hidden.empty() &&
         !attempt.has_polynomials() && state.widenings < control.most_widenings;
}

stage::Attempt plan_attempt(const stage::RunContext& context, const stage::ControllerState& state,
                            Index number, double start, int retries) {
  const StagePlan& plan = context.config.training.stage(number);
  const stage::Ansatz ansatz = stage::choose_ansatz(context, number, state.caution);
  stage::Attempt attempt{
      .stage = number,
      .retries = retries,
      .time = {start, stage_end(context, state, start)},
      .hidden = plan.hidden,
      .degree = ansatz.degree,
      .least_size = std::sqrt(state.squared_size / context.domain().time().length()),
      .inference = state.inference};
  if (attempt.hidden.empty() && ansatz.kind == problem::AnsatzKind::Mlp) {
    attempt.hidden.assign(control.depth, std::llround(control.first_neurons *
                                                      std::pow(control.widening, state.widenings)));
  }
  for (const expr::Axis axis : context.domain().space_axes()) {
    attempt.cuts[axis] = cuts_in_space(context, state, attempt, axis);
  }
  attempt.cuts[expr::T] = cuts_in_time(context, state, attempt);
  attempt.target = target_of(context, state, attempt);
  return attempt;
}

}  // namespace tppinn::adapt
