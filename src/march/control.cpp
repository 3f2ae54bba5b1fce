#include "tppinn/march/control.hpp"

#include <algorithm>

#include "tppinn/tune.hpp"

namespace tppinn::march {
namespace {

using problem::Method;

std::vector<Index> default_hidden(const Experience& experience) {
  const auto width = static_cast<Index>(std::round(TUNE("WIDTH", 20) * std::pow(1.25, experience.size)));
  return std::vector(static_cast<std::size_t>(TUNE("DEPTH", 3)), width);
}

double stage_end(const Setting& setting, const Experience& experience, double start) {
  const problem::Domain& domain = setting.domain();
  const auto next_break = std::ranges::upper_bound(domain.breaks, start);
  const double limit = next_break == domain.breaks.end() ? domain.time().upper : *next_break;

  const std::vector<double>& edges = setting.config.training.edges;
  if (!edges.empty()) {
    // After the horizon has grown, a start may lie just short of an edge: skip that sliver.
    auto next = std::ranges::upper_bound(edges, start);
    if (*next < limit && *next - start < (*next - *std::prev(next)) / 4) ++next;
    return *next;
  }
  const double length = experience.length > 0 ? experience.length : TUNE("FIRST", 1) * setting.scales.time();
  const double count = std::ceil(((limit - start) / length) - 0.2);
  return count <= 1 ? limit : start + ((limit - start) / count);
}

}  // namespace

Attempt plan_attempt(const Setting& setting, const Experience& experience, Index number, double start,
                     int retries) {
  const problem::TrainingPlan& training = setting.config.training;
  Attempt attempt{.stage = number,
                  .retries = retries,
                  .time = {start, stage_end(setting, experience, start)},
                  .hidden = training.stage(number).hidden};
  if (attempt.hidden.empty()) attempt.hidden = default_hidden(experience);
  if (training.tolerance) {
    attempt.target = *training.tolerance / TUNE("SAFE", 3) * std::sqrt(attempt.time.length() / setting.domain().time().length());
  }
  return attempt;
}

Index check_interval(const Attempt& attempt, const problem::OptimizerPlan& optimizer) {
  if (attempt.target == 0 && optimizer.steps) return 0;
  return optimizer.method == Method::LevenbergMarquardt ? 1 : 100;
}

std::optional<std::string> reason_to_stop(const problem::OptimizerPlan& optimizer, double local_error,
                                          Progress& progress) {
  if (local_error <= progress.attempt.target) return "tolerance";
  if (optimizer.steps) return std::nullopt;
  Best& best = progress.best;
  if (progress.phase_steps == 0 || local_error < 0.8 * best.error) best = {local_error, progress.phase_steps};
  if (progress.phase_steps - best.step > TUNE("PATIENCE", 20) * check_interval(progress.attempt, optimizer)) return "stalled";
  return std::nullopt;
}

bool judge(const Setting& setting, double local_error, Progress& progress) {
  Experience& experience = progress.experience;
  (void)setting;
  experience.length = progress.attempt.time.length();
  experience.squared_error += local_error * local_error;
  experience.summed_error += local_error;
  return true;
}

double estimate_error(const Experience& experience) { return std::sqrt(experience.squared_error); }

}  // namespace tppinn::march
