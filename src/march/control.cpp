#include "tppinn/march/control.hpp"

#include <algorithm>

#include "tppinn/march/memory.hpp"

namespace tppinn::march {
namespace {

// Training aims this far below the tolerance, since errors can grow after they are made.
constexpr double margin = 2;

// A step costs the sixth power of the width, so the network starts small and grows when it must.
constexpr std::size_t default_depth = 4;
constexpr double first_width = 12;
constexpr double widening = 1.25;
constexpr int most_widenings = 5;

// An optimiser has stalled when its error has not fallen by a fifth in so many checks.
constexpr double progress_factor = 0.8;
constexpr Index patience = 25;
constexpr Index first_order_check_interval = 100;

// A stage that needs fewer steps than the first, or more than the second, is too short or too long.
constexpr Index few_steps = 40;
constexpr Index many_steps = 120;
constexpr double stretch = 1.4;

// A stalled stage this near its target stands: the margin covers it.
constexpr double near_enough = 1.3;
// So many retries that together gain less than this show that more effort does not help.
constexpr std::size_t fair_trial = 4;
constexpr double least_gain = 1.5;
constexpr std::size_t most_retries = 12;
constexpr double most_stages = 1e5;

std::vector<Index> default_hidden(int size) {
  return std::vector<Index>(default_depth, std::llround(first_width * std::pow(widening, size)));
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
  const double wanted = experience.length > 0 ? experience.length : setting.scales.time();
  const double count =
      std::round((limit - start) / std::max(wanted, domain.time().length() / most_stages));
  return count <= 1 ? limit : start + ((limit - start) / count);
}

/// Halves the stage or widens the network, in turn where both are free. False if neither is.
bool try_harder(const Setting& setting, const Attempt& attempt, Experience& experience) {
  const problem::TrainingPlan& training = setting.config.training;
  Attempt wider = attempt;
  wider.hidden = default_hidden(experience.size + 1);
  const bool can_widen = training.stage(attempt.stage).hidden.empty() &&
                         experience.size < most_widenings &&
                         !setting.ranks().any(footprint(setting, wider).bytes >
                                              static_cast<double>(setting.placement.memory));
  const bool can_halve = training.edges.empty();
  if (can_widen && (!can_halve || attempt.retries % 2 == 1)) {
    ++experience.size;
  } else if (can_halve) {
    experience.length = attempt.time.length() / 2;
  }
  return can_widen || can_halve;
}

}  // namespace

Attempt plan_attempt(const Setting& setting, const Experience& experience, Index number,
                     double start, int retries) {
  const problem::TrainingPlan& training = setting.config.training;
  Attempt attempt{.stage = number,
                  .retries = retries,
                  .time = {start, stage_end(setting, experience, start)},
                  .hidden = training.stage(number).hidden};
  if (attempt.hidden.empty()) attempt.hidden = default_hidden(experience.size);
  // The stages' errors add in squares, and each gets its share of the horizon.
  const double share = std::sqrt(attempt.time.length() / setting.domain().time().length());
  attempt.target = experience.allowance * training.tolerance.value_or(0) / margin * share;
  return attempt;
}

Index check_interval(const Attempt& attempt, const problem::OptimizerPlan& optimizer) {
  if (attempt.target == 0 && optimizer.steps) return 0;
  return optimizer.method == problem::Method::LevenbergMarquardt ? 1 : first_order_check_interval;
}

std::optional<std::string> reason_to_stop(const problem::OptimizerPlan& optimizer,
                                          double local_error, Progress& progress) {
  if (local_error <= progress.attempt.target) return "tolerance";
  if (optimizer.steps) return std::nullopt;
  Best& best = progress.best;
  if (progress.phase_steps == 0 || local_error < progress_factor * best.error)
    best = {local_error, progress.phase_steps};
  if (progress.phase_steps - best.step > patience * check_interval(progress.attempt, optimizer))
    return "stalled";
  return std::nullopt;
}

bool judge(const Setting& setting, double local_error, Progress& progress) {
  const Attempt& attempt = progress.attempt;
  Experience& experience = progress.experience;
  // Optimisers that the user has set are run as they are, once.
  if (attempt.target > 0 && setting.config.training.stage(attempt.stage).optimizers.empty()) {
    const double miss = local_error / attempt.target;
    std::vector<double>& misses = experience.misses;
    experience.length = attempt.time.length();
    if (miss > near_enough) {
      const bool helps =
          misses.size() < fair_trial || misses[misses.size() - fair_trial] > least_gain * miss;
      misses.push_back(miss);
      if (helps && misses.size() <= most_retries && try_harder(setting, attempt, experience))
        return false;
      experience.allowance *= miss;
    } else if (progress.attempt_steps < few_steps && misses.empty()) {
      experience.length *= stretch;
    } else if (progress.attempt_steps > many_steps) {
      experience.length /= stretch;
    }
    misses.clear();
  }
  experience.squared_error += local_error * local_error;
  return true;
}

double estimate_error(const Experience& experience) { return std::sqrt(experience.squared_error); }

}  // namespace tppinn::march
