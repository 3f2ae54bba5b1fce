// Chooses the resolution. Each solve doubles the points or the steps, whichever holds more error,
// and the change from the solve before measures that error.
#include <ATen/Parallel.h>
#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "reference/spectral/run.hpp"
#include "tppinn/problem/features.hpp"
#include "tppinn/problem/scales.hpp"

namespace tppinn::reference {
namespace {

constexpr double unknown = 1e9;
constexpr Index most_points = Index{1} << 22;
// In 3D, for each rank. A point takes about 200 bytes.
constexpr Index most_points_of_a_volume = Index{1} << 24;
// An answer that is less sure than this is no reference.
constexpr double worst_error = 1e-2;
constexpr double seconds_of_work = 2e7;  // points times steps
// A step that is far too long overflows, and is seen to, within fewer steps than this.
constexpr double steps_to_overflow = 200;
// Refining seldom makes an answer this many times larger, unless its steps are unstable.
constexpr double most_leap = 10;

/// What refining one of the two has shown.
struct Convergence {
  double change = unknown;
  double gain = 2;  ///< by which the change has been falling at each doubling

  void observe(double next) {
    if (change < unknown) gain = std::clamp(change / std::max(next, 1e-300), 1.2, 16.0);
    change = next;
  }
  [[nodiscard]] bool is_slow() const { return gain < 2; }
  /// The changes still to come. Slow ones are each new modes, and add in squares; fast ones are
  /// taken to fall half as fast as they have.
  [[nodiscard]] double error() const {
    return change / (is_slow() ? std::min(1.0, std::sqrt((gain * gain) - 1))
                               : std::max(1.0, (gain / 2) - 1));
  }
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Convergence, change, gain)

/// All but the arrays: the solve under way, and what the earlier ones showed.
struct Ladder {
  Index points = 0;
  Index steps = 0;
  Scheme scheme = Scheme::Exponential;
  bool refining_space = false;
  Convergence space;
  Convergence time;
  int doublings_since_time = 0;  ///< of the points: finer grids can need shorter steps
  double overflow_time = unknown;
  int overflows_there = 0;
  double doubted_size = 0;  ///< of the last solve, if it was set aside as unstable

  void refine(const problem::Domain& domain, bool in_space) {
    in_space ? points = finer(domain, points) : steps *= 2;
  }
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Ladder, points, steps, scheme, refining_space, space, time,
                                   doublings_since_time, overflow_time, overflows_there,
                                   doubted_size)

/// Two steps in the time in which the fields change, and as many in each span between outputs.
Index first_steps(const problem::Domain& domain, const problem::Scales& scales,
                  const Request& request) {
  const Index outputs = std::max<Index>(request.grid.shape()[0] - 1, 1);
  const double changes = std::min(domain.time().length() / scales.time(), 1e5);
  return compute::round_up(std::llround(2 * changes) + 1, outputs);
}

/// The points along x that leave no narrow feature of the config's between two of them.
double points_to_see(const problem::Problem& problem) {
  constexpr double points_in_a_cell = 8;
  constexpr Index most_cells = 1 << 14;
  const problem::Box& box = problem.domain.box;
  const problem::Cuts cuts =
      problem::Features(problem).resolve(box, {}, problem::Axes().set().reset(expr::T), most_cells);
  const Points some = grid_points(problem.domain, 64);
  double points = 0;
  for (const expr::Axis axis : problem.domain.space_axes()) {
    const std::vector<double> edges = problem::edges_of(box[axis], cuts[axis]);
    const double aspect = static_cast<double>(some[0]) / static_cast<double>(some[axis]);
    for (std::size_t n = 1; n < edges.size(); ++n)
      points = std::max(points, aspect * box[axis].length() / (edges[n] - edges[n - 1]));
  }
  return std::min<double>(points_in_a_cell * points, 2 * most_points);
}

Ladder first_rung(const problem::Problem& problem, const problem::Scales& scales,
                  const Schedule& schedule) {
  const problem::Domain& domain = problem.domain;
  const double features = domain.box[expr::X].length() / scales.length(expr::X);
  Ladder ladder;
  const double wanted = std::max(std::min(4 * features, domain.dimensions() == 3 ? 48.0 : 256.0),
                                 points_to_see(problem));
  ladder.points = domain.dimensions() == 1 ? 64 : least_points;
  while (static_cast<double>(ladder.points) < std::floor(wanted))
    ladder.points = finer(domain, ladder.points);
  ladder.steps = schedule.steps();
  return ladder;
}

/// An unstable step overflows at a time that moves with the resolution. A blow-up stays put. But so
/// does an unstable step just after the start or a break, so only a later overflow counts.
void handle_overflow(Ladder& ladder, double time, const problem::Problem& problem,
                     const Schedule& schedule) {
  const double start = problem.domain.time().lower;
  const bool is_same = std::abs(time - ladder.overflow_time) <= 0.02 * (time - start);
  ladder.overflows_there = is_same ? ladder.overflows_there + 1 : 0;
  ladder.overflow_time = time;
  const std::vector<double> breaks = problem::Features(problem).jumps(problem.domain.box, expr::T);
  const auto next_break = std::ranges::lower_bound(breaks, time);
  const double since = next_break == breaks.begin() ? start : *std::prev(next_break);
  if (schedule.share_of({since, time}) * static_cast<double>(ladder.steps) < steps_to_overflow)
    ladder.overflows_there = 0;
  if (ladder.overflows_there == 4)
    throw NotApplicable(fmt::format("the solution blows up near t = {:.3g}", time));
  ladder.refine(problem.domain, ladder.overflows_there % 2 == 1);
}

/// Of an answer that the ranks share.
double norm_of(const Tensor& mine, const comm::Communicator& ranks) {
  const Tensor square = mine.norm().square().view(1);
  ranks.sum(square);
  return ranks.agree(std::sqrt(square.item<double>()));
}

/// Unstable steps in a short pulse can end before they overflow. An answer that is far larger than
/// the one before is therefore believed only once shorter steps have left its size alone.
bool is_doubted(Ladder& ladder, const Tensor& before, const Tensor& after,
                const comm::Communicator& ranks) {
  const double size = norm_of(after, ranks);
  const double doubted = std::exchange(ladder.doubted_size, 0);
  if (!std::isfinite(size)) return true;
  if (!before.defined() || size <= most_leap * norm_of(before, ranks)) return false;
  if (std::abs(size - doubted) < size / 2) return false;
  ladder.doubted_size = size;
  return true;
}

void observe(Ladder& ladder, const Tensor& before, const Tensor& after,
             const comm::Communicator& ranks) {
  const double size = std::max(norm_of(after, ranks), std::numeric_limits<double>::min());
  const double change = norm_of(after.sub(before), ranks) / size;
  (ladder.refining_space ? ladder.space : ladder.time).observe(change);
  ladder.doublings_since_time = ladder.refining_space ? ladder.doublings_since_time + 1 : 0;
}

double size_of(const Ladder& ladder, const problem::Domain& domain) {
  const Points points = grid_points(domain, ladder.points);
  return std::accumulate(points.begin(), points.end(), 1.0, std::multiplies<double>());
}

double work_of(const Ladder& ladder, const problem::Domain& domain) {
  return size_of(ladder, domain) * static_cast<double>(ladder.steps);
}

bool is_affordable(const Ladder& ladder, const Task& task) {
  const problem::Domain& domain = task.problem.domain;
  const Index most =
      domain.dimensions() == 3 ? most_points_of_a_volume * task.ranks.size() : most_points;
  return size_of(ladder, domain) <= static_cast<double>(most) &&
         work_of(ladder, domain) <= task.options.max_work;
}

/// A solve that takes seconds is not, if slow convergence is near its goal or can never reach it.
bool is_worthwhile(const Ladder& ladder, const problem::Domain& domain, double error,
                   double tolerance, double max_work) {
  const Convergence& refined = ladder.refining_space ? ladder.space : ladder.time;
  const double work = work_of(ladder, domain);
  if (!refined.is_slow() || error > worst_error || work < seconds_of_work) return true;
  const double doublings =
      std::log(error / (rough_data_allowance * tolerance)) / std::log(refined.gain);
  return doublings > 0 && work * std::exp2(doublings) <= max_work;
}

SpectralSolution keep(const Task& task, Kept kept, SpectralSolution solution) {
  kept.shared.arrays["outcome"] =
      compute::to_tensor(std::vector{static_cast<double>(solution.resolution.points),
                                     static_cast<double>(solution.resolution.steps),
                                     static_cast<double>(solution.ranks), solution.error});
  for (std::size_t n = 0; n < solution.answers.size(); ++n)
    kept.divided[answer_name(n)] = solution.answers[n].transpose(0, 1);
  save(solution.file = task.options.file, kept, task.ranks);
  return solution;
}

SpectralSolution recall(const Task& task, const Kept& kept) {
  const auto outcome = compute::to_vector(kept.shared.arrays.at("outcome"));
  SpectralSolution solution{.answers = {},
                            .keepers = task.keepers,
                            .file = task.options.file,
                            .resolution = {std::llround(outcome[0]), std::llround(outcome[1])},
                            .ranks = static_cast<int>(outcome[2]),
                            .error = outcome[3]};
  for (std::size_t n = 0; n < task.requests.size(); ++n)
    solution.answers.push_back(kept.divided.at(answer_name(n)).transpose(0, 1).contiguous());
  return solution;
}

/// What a file must say of itself to be of this solve.
Kept label_of(const Task& task) {
  const std::string schedule = fmt::format("{} steps in {} spans, by frame", task.schedule.steps(),
                                           task.schedule.spans().size());
  return {{.texts = {{"purpose", task.options.purpose}, {"schedule", schedule}}}, {}};
}

/// Transforms of a few thousand points are slower on several threads than on one.
class OneThread {
 public:
  OneThread() { at::set_num_threads(1); }
  ~OneThread() { at::set_num_threads(before_); }
  OneThread(const OneThread&) = delete;
  OneThread& operator=(const OneThread&) = delete;

 private:
  int before_ = at::get_num_threads();
};

}  // namespace

void check_spectral(const problem::Problem& problem) {
  require_space(problem.domain);
  static_cast<void>(SplitSystem(problem));
}

SpectralSolution solve_spectral_at(const problem::Problem& problem,
                                   const std::vector<Request>& requests,
                                   const comm::Communicator& ranks, Resolution resolution,
                                   const SpectralOptions& options) {
  const Task task(problem, requests, ranks, options, resolution.steps);
  resolution.steps = task.schedule.steps();
  return run_once(task, resolution, {}, {}).solution;
}

SpectralSolution solve_spectral(const problem::Problem& problem,
                                const std::vector<Request>& requests,
                                const comm::Communicator& ranks, const SpectralOptions& options) {
  const problem::Scales scales(problem);
  const Task task(problem, requests, ranks, options,
                  first_steps(problem.domain, scales, requests.front()));
  for (const Request& request : requests) {
    for (const expr::Symbol& symbol : request.symbols)
      static_cast<void>(task.system.position(symbol));
  }
  std::optional<OneThread> one_thread;
  if (problem.domain.dimensions() == 1) one_thread.emplace();
  const Kept label = label_of(task);
  Kept saved = load(options.file, label.shared.texts, task.keepers, ranks);
  if (saved.shared.arrays.contains("outcome")) return recall(task, saved);

  Ladder ladder = first_rung(problem, scales, task.schedule);
  Tensor previous;
  if (saved.shared.texts.contains("ladder")) {
    ladder = nlohmann::json::parse(saved.shared.texts.at("ladder")).get<Ladder>();
    if (saved.divided.contains("previous"))
      previous = saved.divided.at("previous").transpose(0, 1).contiguous();
  } else if (!is_affordable(ladder, task)) {
    throw NotApplicable(
        fmt::format("it cannot afford the {:.1e} steps of its coarsest solve, on {} points",
                    static_cast<double>(ladder.steps), ladder.points));
  }

  const double tolerance = problem.reference.tolerance;
  for (;;) {
    Kept earlier = label;
    earlier.shared.texts["ladder"] = nlohmann::json(ladder).dump();
    if (previous.defined()) earlier.divided["previous"] = previous.transpose(0, 1);
    Run run = run_once(task, {ladder.points, ladder.steps, ladder.scheme}, std::exchange(saved, {}),
                       earlier);
    if (run.overflow_time) {
      handle_overflow(ladder, *run.overflow_time, problem, task.schedule);
      if (is_affordable(ladder, task)) continue;
      throw NotApplicable(fmt::format(
          "it overflows near t = {:.3g} at every resolution it can afford", *run.overflow_time));
    }
    if (is_doubted(ladder, previous, run.solution.answers.front(), ranks)) {
      ladder.steps *= 2;
      if (is_affordable(ladder, task)) continue;
      throw NotApplicable("its steps are unstable at every resolution it can afford");
    }
    if (previous.defined()) observe(ladder, previous, run.solution.answers.front(), ranks);
    previous = run.solution.answers.front();
    run.solution.error = std::hypot(ladder.space.error(), ladder.time.error());
    const bool is_met = run.solution.error <= tolerance;
    if (is_met && ladder.doublings_since_time <= 1) return keep(task, label, run.solution);

    if (ladder.scheme == Scheme::Exponential && ladder.time.is_slow() &&
        ladder.time.change < 1e-3 && task.system.is_dispersive()) {
      ladder.scheme = Scheme::IntegratingFactor;
      ladder.time = {};
      previous.reset();
      continue;
    }
    ladder.refining_space = !is_met && ladder.space.error() >= ladder.time.error();
    ladder.refine(problem.domain, ladder.refining_space);
    if (is_affordable(ladder, task) &&
        is_worthwhile(ladder, problem.domain, run.solution.error, tolerance, options.max_work)) {
      continue;
    }
    if (run.solution.error <= worst_error) return keep(task, label, run.solution);
    throw NotApplicable(
        fmt::format("it does not converge: at {} points and {} steps the answer still changes; "
                    "the solution may be chaotic, or not smooth",
                    run.solution.resolution.points, run.solution.resolution.steps));
  }
}

}  // namespace tppinn::reference
