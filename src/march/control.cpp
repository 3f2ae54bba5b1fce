#include "tppinn/march/control.hpp"

#include <algorithm>
#include <numeric>

#include "tppinn/march/ansatz.hpp"
#include "tppinn/march/refinement.hpp"

namespace tppinn::march {
namespace {

// An optimiser has stalled when its error has not fallen by a fifth in so many checks.
constexpr double progress_factor = 0.8;
constexpr Index patience = 25;
constexpr Index polynomials_patience = 4;
constexpr Index first_order_check_interval = 100;
// Polynomials that are this far within the target need not converge.
constexpr double far_within = 0.03;

// An attempt this near its target stands, and the later stages make up for it.
constexpr double near_enough = 1.3;
// New cuts aim at this fraction of the target, so that most attempts stand.
constexpr double aim = 0.6;
// A retry that gains less than this has met a kink or a shock.
constexpr double stubborn_gain = 4;
// Without polynomials, a stage that needs fewer steps than the first, or more than the second, is
// too short or too long.
constexpr Index few_steps = 40;
constexpr Index many_steps = 120;
constexpr double stretch = 1.4;

// So many retries that together gain less than this show that more effort does not help.
constexpr std::size_t fair_trial = 4;
constexpr double least_gain = 2.5;
constexpr std::size_t most_retries = 30;
constexpr int most_passes = 3;
// The growth of one sample of the errors is only a rough guide to that of the next.
constexpr double pass_safety = 3;
// Near a kink each digit costs a hundred times the last. So a pass may take only so much work, in
// patches times steps: the first by the problem's size, and a later one by the pass before.
constexpr double least_first_work = 1e6;
constexpr double work_per_feature = 1e3;
constexpr double least_later_work = 3e4;
constexpr double work_growth = 12;
// Rounding keeps the local errors from going much lower.
constexpr double least_local_error = 1e-11;

// A misfit so many times the equations' own error is noise, and then counts for so much less.
constexpr double noisy_misfit = 2;
constexpr double reweighting = 0.1;
// The equations must hold this much better than noisy data do, or they would bias the unknowns.
constexpr double below_noise = 4;
// An unknown within so many standard errors of zero cannot be told from it.
constexpr double significance = 4;

/// Moves the cuts, and the next stage's end, to where the error would be `goal`. Returns whether
/// that makes anything finer.
bool recut(const Setting& setting, const Attempt& attempt, const Blame& blame, double goal,
           Outcome outcome, Experience& experience) {
  const problem::Domain& domain = setting.domain();
  network::Partition partition{domain.box, attempt.cuts};
  partition.box[expr::T] = attempt.time;
  Blame pieces = pieces_for(blame, goal, outcome);
  // A shock that is not yet resolved biases the unknowns, and so spoils the fit at all times.
  const auto sum = [&](expr::Axis axis) {
    return std::reduce(blame[axis].begin(), blame[axis].end());
  };
  if (setting.problem().is_inverse() && outcome == Outcome::Stubborn &&
      sum(expr::T) < sum(expr::X) / 2) {
    std::ranges::fill(pieces[expr::T], 1);
  }
  network::Partition next = partition;
  for (const expr::Axis axis : expr::all_axes) {
    if (may_cut(setting, attempt, axis)) {
      next.cuts[axis] = cuts_for(partition.edges(axis), pieces[axis], domain.periodic[axis],
                                 axis == expr::T ? 1 : 2);
      if (axis != expr::T && is_batched(setting, attempt))
        next.cuts[axis] = even_if_cheap(partition.edges(axis), pieces[axis], next.cuts[axis]);
    }
  }
  if (next.count() > std::max(partition.count(), most_patches(setting, attempt))) next = partition;
  experience.cuts = next.cuts;
  if (may_resize(setting)) experience.length /= pieces[expr::T].front();
  return experience.length < 0.95 * attempt.time.length() || next.count() > partition.count();
}

/// These two return whether the next attempt will be able to do more.
bool adapt_polynomials(const Setting& setting, const Blame& blame, double goal, Outcome outcome,
                       Progress& progress) {
  Experience& experience = progress.experience;
  const bool is_finer = recut(setting, progress.attempt, blame, goal, outcome, experience);
  if (!may_resize(setting)) return is_finer;
  // Gauss-Newton starts from fields that stand still, and is slow if they move far.
  const bool is_slow = progress.attempt_steps > polynomials_patience;
  // A stage that is too long can look like patches that are too wide, until cutting them fails.
  const double length = progress.attempt.time.length();
  // At the floor, the error says nothing of the length, which the retries have made very short.
  if (outcome == Outcome::Stands && experience.floor >= progress.attempt.target) {
    experience.length = length * stretch;
    return false;
  }
  if (is_slow || progress.attempt.retries > 0)
    experience.length = std::min(experience.length, length);
  if (outcome == Outcome::Stands || (outcome == Outcome::Missed && !is_slow)) return is_finer;
  experience.length = std::min(experience.length, length / stretch);
  return true;
}

// Shortens the stage and widens the network in turn, as far as each is free.
bool adapt_network(const Setting& setting, const Blame& blame, double goal, Outcome outcome,
                   Progress& progress) {
  const Attempt& attempt = progress.attempt;
  Experience& experience = progress.experience;
  if (outcome == Outcome::Stands) {
    if (progress.attempt_steps < few_steps && attempt.retries == 0) experience.length *= stretch;
    if (progress.attempt_steps > many_steps) experience.length /= stretch;
    return false;
  }
  const bool may_shorten = may_resize(setting) || may_cut(setting, attempt, expr::T);
  // Each halving gains a little, and would go on for ever if it were always tried first.
  const bool is_short =
      attempt.time.length() < std::ldexp(setting.scales.time(), -1 - experience.widenings);
  if (may_widen(setting, attempt, experience) &&
      (!may_shorten || is_short || attempt.retries % 2 == 1)) {
    ++experience.widenings;
    return true;
  }
  if (!may_resize(setting)) return recut(setting, attempt, blame, goal, outcome, experience);
  experience.length /= 2;
  return true;
}

/// Whether the work so far is within the share of the horizon that is behind, and a tenth more.
bool can_afford_more(const Setting& setting, const Attempt& attempt, const Experience& experience) {
  const Interval& horizon = setting.domain().time();
  double features = 1;
  for (const expr::Axis axis : setting.domain().axes())
    features *= setting.domain().box[axis].length() / setting.scales.length(axis);
  const double most = experience.pass == 1
                          ? least_first_work + (work_per_feature * features)
                          : least_later_work + (work_growth * experience.last_work);
  return !attempt.has_polynomials() ||
         experience.work < most * (0.1 + ((attempt.time.upper - horizon.lower) / horizon.length()));
}

/// Records the attempt's error, and raises the floor where more effort has stopped helping.
Outcome weigh(double error, double target, bool is_affordable, Experience& experience) {
  std::vector<double>& misses = experience.misses;
  const bool helps =
      misses.size() < fair_trial || misses[misses.size() - fair_trial] > least_gain * error;
  const bool is_stubborn = !misses.empty() && misses.back() < stubborn_gain * error;
  misses.push_back(error);
  if (error <= near_enough * target && is_affordable) {
    // What raised the floor, such as a jump in the initial data, may have passed.
    if (misses.size() == 1) experience.floor /= 2;
    return Outcome::Stands;
  }
  if (helps && is_affordable && misses.size() <= most_retries)
    return is_stubborn ? Outcome::Stubborn : Outcome::Missed;
  experience.floor = std::max(target, 2 * error);
  return Outcome::Stands;
}

/// Plans for what comes next. Returns whether that is another attempt at this stage.
bool adapt(const Setting& setting, const network::Model& model, const LocalError& error,
           Progress& progress) {
  const Attempt& attempt = progress.attempt;
  Experience& experience = progress.experience;
  if (getenv("V")) { auto b = apportion(setting.scales, model, error); fmt::print("blame"); for (auto& a : b) fmt::print(" {:.1e}", std::sqrt(std::reduce(a.begin(), a.end()))); fmt::print("\n"); }
  if (getenv("DT")) return false;
  if (error.equations > near_enough * attempt.target &&
      error.misfit > noisy_misfit * error.equations &&
      attempt.retries < static_cast<int>(most_retries)) {
    experience.inference.data_weight *= reweighting;
    return true;
  }
  const bool is_noisy = attempt.inference.data_weight < 1;
  const double target =
      is_noisy ? std::min(attempt.target, error.misfit / below_noise) : attempt.target;
  const Outcome outcome =
      weigh(error.equations, target, can_afford_more(setting, attempt, experience), experience);
  const bool can_do_more = (attempt.has_polynomials() ? adapt_polynomials : adapt_network)(
      setting, apportion(setting.scales, model, error),
      aim * std::max(target, experience.floor), outcome, progress);
  return outcome != Outcome::Stands && can_do_more;
}

/// Holds at zero the unknowns that cannot be told from it. Returns whether there are new ones.
bool drop_insignificant(const Estimates& unknowns, Inference& inference) {
  const std::size_t before = inference.zeros.size();
  for (Index n = 0; n < std::ssize(unknowns.covariance); ++n) {
    if (std::abs(unknowns.values[n]) < significance * std::sqrt(unknowns.covariance[n][n]))
      inference.zeros.push_back(n);
  }
  return inference.zeros.size() > before;
}

}  // namespace

Index check_interval(const Attempt& attempt, const problem::OptimizerPlan& optimizer) {
  if (attempt.target == 0 && optimizer.steps) return 0;
  return optimizer.method == problem::Method::LevenbergMarquardt ? 1 : first_order_check_interval;
}

std::optional<std::string> reason_to_stop(const Setting& setting,
                                          const problem::OptimizerPlan& optimizer,
                                          const LocalError& error, Progress& progress) {
  const Attempt& attempt = progress.attempt;
  const bool is_inverse = setting.problem().is_inverse();
  Best& best = progress.best;
  // A step that was stopped halfway is judged again on resuming, when the best may be its own.
  const bool has_gained = progress.phase_steps == 0 || best.step == progress.phase_steps ||
                          error.total() < progress_factor * best.error;
  // Polynomials are fitted to the end: what an unfinished fit leaves is smooth, and adds up from
  // stage to stage. A step can seem to have converged when it has not, in two cases: an unknown
  // that multiplies a field only moves once the field is there, and near rounding any damping
  // tells.
  const bool is_doubtful = is_inverse || attempt.target < 10 * least_local_error;
  const bool is_quick = attempt.has_polynomials() && !optimizer.steps &&
                        optimizer.method == problem::Method::LevenbergMarquardt;
  if (is_quick && progress.has_converged && !(is_doubtful && has_gained)) return "converged";
  if (error.total() <= attempt.target * (is_quick ? far_within : 1)) return "tolerance";
  if (optimizer.steps) return std::nullopt;

  if (has_gained) best = {error.total(), progress.phase_steps};
  const Index checks = is_quick && may_resize(setting) ? polynomials_patience : patience;
  if (progress.phase_steps - best.step > checks * check_interval(attempt, optimizer))
    return "stalled";
  return std::nullopt;
}

bool judge(const Setting& setting, const network::Model& model, const LocalError& error,
           const Estimates& unknowns, Progress& progress) {
  const Attempt& attempt = progress.attempt;
  Experience& experience = progress.experience;
  // Optimisers that the user has set are run as they are, once.
  if (attempt.target > 0 && setting.config.training.stage(attempt.stage).optimizers.empty()) {
    experience.work += static_cast<double>(std::ssize(error.squares) * progress.attempt_steps);
    experience.length = attempt.time.length();
    experience.cuts = attempt.cuts;
    if (adapt(setting, model, error, progress)) return false;
    experience.misses.clear();
  }
  if (setting.config.training.sparse && drop_insignificant(unknowns, experience.inference)) {
    experience.cuts = attempt.cuts;
    return false;
  }
  if (attempt.stage == 1) experience.end = setting.domain().time().upper;
  experience.squared_size += error.size * error.size * attempt.time.length();
  experience.squared_error += error.equations * error.equations;
  return true;
}

double estimate_error(const Experience& experience, double span) {
  // Where the drift has outgrown the local errors, it is one sample along a few directions, and may
  // have been a lucky one. So that part counts double.
  const double drift = experience.squared_drift / span;
  return std::sqrt(experience.squared_error + drift +
                   (3 * std::max(0.0, drift - experience.squared_error)));
}

std::optional<Experience> next_pass(const Setting& setting, const Experience& experience) {
  const Interval& horizon = setting.domain().time();
  const double excess = margin * estimate_error(experience, horizon.length()) /
                        setting.config.training.tolerance.value_or(INFINITY);
  const double local = std::sqrt(experience.squared_error);
  // Stages that the user has kept, by making the horizon longer, stay as they are.
  const bool may_start_again = experience.end == horizon.upper && experience.pass < most_passes;
  const bool is_from_growth = local < near_enough * error_budget(setting, experience);
  if (excess <= 1 || !may_start_again || !is_from_growth || local < excess * least_local_error)
    return std::nullopt;

  const double wanted = std::max(local / (excess * pass_safety), least_local_error);
  Experience next;
  next.pass = experience.pass + 1;
  next.last_work = experience.work;
  next.caution = wanted / error_budget(setting, next);
  return next;
}

}  // namespace tppinn::march
