#include "tppinn/march/planning.hpp"

#include <algorithm>

#include "tppinn/march/ansatz.hpp"
#include "tppinn/march/budget.hpp"

namespace tppinn::march {
namespace {

using problem::StagePlan;

double stage_end(const Setting& setting, const Experience& state, double start) {
  const problem::Domain& domain = setting.domain();
  if (setting.problem().is_inverse()) return domain.time().upper;
  const auto next_break = std::ranges::upper_bound(domain.breaks, start);
  const double limit = next_break == domain.breaks.end() ? domain.time().upper : *next_break;

  const std::vector<double>& edges = setting.config.training.edges;
  if (!edges.empty()) {
    // After the horizon has grown, a start may lie just short of an edge: skip that sliver.
    auto next = std::ranges::upper_bound(edges, start);
    if (*next < limit && *next - start < (*next - *std::prev(next)) / 4) ++next;
    return *next;
  }
  if (!may_resize(setting)) return limit;
  const double wanted = state.length > 0 ? state.length : setting.scales.time();
  const double count =
      std::ceil(((limit - start) / std::max(wanted, domain.time().length() / control.most_stages)) - 0.1);
  return count <= 1 ? limit : start + ((limit - start) / count);
}

std::vector<double> even_cuts(const Interval& side, double count) {
  return network::spread_cuts({side.lower, side.upper}, {count});
}

std::vector<double> cuts_in_space(const Setting& setting, const Experience& state,
                                  const Attempt& attempt, expr::Axis axis) {
  const Interval side = setting.domain().box[axis];
  if (const auto& patches = setting.config.training.stage(attempt.stage).patches) {
    return even_cuts(side, static_cast<double>((*patches)[axis]));
  }
  if (!may_cut(setting, attempt, axis)) return {};
  if (!state.cuts[axis].empty()) return state.cuts[axis];
  const bool is_alone =
      setting.domain().dimensions() == 1 && !may_cut(setting, attempt, expr::T);
  return even_cuts(side,
                   std::clamp(side.length() / (control.first_width * setting.scales.length(axis)), 2.0,
                              is_alone ? control.most_first_patches : control.most_first_strips));
}

/// With the breaks among them, each in place of any cut that would leave a sliver beside it.
std::vector<double> with_breaks(const problem::Domain& domain, std::vector<double> cuts) {
  const std::vector<double> edges = network::Partition{domain.box, network::in_time(cuts)}.edges(expr::T);
  for (const double time : domain.breaks) {
    const auto above = std::ranges::upper_bound(edges, time);
    const double sliver = (*above - *std::prev(above)) / 3;
    std::erase_if(cuts, [&](double cut) { return std::abs(cut - time) < sliver; });
  }
  cuts.insert(cuts.end(), domain.breaks.begin(), domain.breaks.end());
  std::ranges::sort(cuts);
  return cuts;
}

std::vector<double> cuts_in_time(const Setting& setting, const Experience& state,
                                 const Attempt& attempt) {
  const std::vector<double>& edges = setting.config.training.edges;
  const bool is_inverse = setting.problem().is_inverse();
  if (is_inverse && !edges.empty()) return {edges.begin() + 1, edges.end() - 1};

  std::vector<double> cuts;
  if (may_cut(setting, attempt, expr::T)) {
    const double length = attempt.time.length();
    const auto before = static_cast<double>(state.cuts[expr::T].size() + 1);
    const double count = state.length > 0
                             ? before * length / state.length
                             : std::min(length / setting.scales.time(), control.most_first_slabs);
    cuts = attempt.retries > 0 ? state.cuts[expr::T] : even_cuts(attempt.time, count);
  }
  return is_inverse ? with_breaks(setting.domain(), cuts) : cuts;
}

}  // namespace

bool may_cut(const Setting& setting, const Attempt& attempt, expr::Axis axis) {
  const StagePlan& plan = setting.config.training.stage(attempt.stage);
  if (setting.domain().box[axis].length() == 0 || plan.adaptive_slopes || !plan.optimizers.empty())
    return false;
  if (axis != expr::T) return !plan.patches && attempt.has_polynomials();
  // Stages of given lengths can still be cut inside; but with observations, every cut ends a stage.
  const bool has_edges = !setting.config.training.edges.empty();
  return setting.problem().is_inverse() ? !has_edges : has_edges && attempt.has_polynomials();
}

// In an ill-posed problem, a later stage would start from short waves that this one has let grow.
bool may_resize(const Setting& setting) {
  return setting.config.training.edges.empty() && !setting.problem().is_inverse() &&
         !setting.is_ill_posed;
}

bool may_widen(const Setting& setting, const Attempt& attempt, const Experience& state) {
  return setting.config.training.stage(attempt.stage).hidden.empty() &&
         !attempt.has_polynomials() && state.widenings < control.most_widenings;
}

Attempt plan_attempt(const Setting& setting, const Experience& state, Index number,
                     double start, int retries) {
  const StagePlan& plan = setting.config.training.stage(number);
  const Ansatz ansatz = choose_ansatz(setting, number, state.caution);
  Attempt attempt{
      .stage = number,
      .retries = retries,
      .time = {start, stage_end(setting, state, start)},
      .hidden = plan.hidden,
      .degree = ansatz.degree,
      .least_size = std::sqrt(state.squared_size / setting.domain().time().length()),
      .inference = state.inference};
  if (attempt.hidden.empty() && ansatz.kind == problem::AnsatzKind::Mlp) {
    attempt.hidden.assign(control.depth,
                          std::llround(control.first_neurons * std::pow(control.widening, state.widenings)));
  }
  for (const expr::Axis axis : setting.domain().space_axes()) {
    attempt.cuts[axis] = cuts_in_space(setting, state, attempt, axis);
  }
  attempt.cuts[expr::T] = cuts_in_time(setting, state, attempt);
  attempt.target = target_of(setting, state, attempt);
  return attempt;
}

}  // namespace tppinn::march
