// Chooses the resolution. Each solve doubles the points or the steps, whichever holds more error,
// and the change from the solve before measures that error.
#include <ATen/Parallel.h>
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <nlohmann/json.hpp>

#include "reference/spectral/run.hpp"
#include "tppinn/problem/features.hpp"
#include "tppinn/problem/scales.hpp"

namespace tppinn::reference {
namespace {

constexpr double unknown = 1e9;
constexpr Index most_points = Index{1} << 22;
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
  const auto [nx, ny] = grid_points(problem.domain, 64);
  double points = 0;
  for (const expr::Axis axis : problem.domain.space_axes()) {
    const std::vector<double> edges = problem::edges_of(box[axis], cuts[axis]);
    const double aspect = axis == expr::X ? 1 : static_cast<double>(nx) / static_cast<double>(ny);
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
  const auto wanted =
      static_cast<std::uint64_t>(std::max(std::min(4 * features, 256.0), points_to_see(problem)));
  ladder.points = std::max<Index>(static_cast<Index>(std::bit_ceil(wanted)),
                                  domain.dimensions() == 1 ? 64 : 16);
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
  (ladder.overflows_there % 2 == 1 ? ladder.points : ladder.steps) *= 2;
}

/// Unstable steps in a short pulse can end before they overflow. An answer that is far larger than
/// the one before is therefore believed only once shorter steps have left its size alone.
bool is_doubted(Ladder& ladder, const Tensor& before, const Tensor& after,
                const comm::Communicator& ranks) {
  const auto size_of = [&](const Tensor& answer) {
    return ranks.agree(answer.norm().item<double>());
  };
  const double size = size_of(after);
  const double doubted = std::exchange(ladder.doubted_size, 0);
  if (!std::isfinite(size)) return true;
  if (!before.defined() || size <= most_leap * size_of(before)) return false;
  if (std::abs(size - doubted) < size / 2) return false;
  ladder.doubted_size = size;
  return true;
}

void observe(Ladder& ladder, const Tensor& before, const Tensor& after,
             const comm::Communicator& ranks) {
  const double size = std::max(after.norm().item<double>(), std::numeric_limits<double>::min());
  const double change = ranks.agree(after.sub(before).norm().item<double>() / size);
  (ladder.refining_space ? ladder.space : ladder.time).observe(change);
  ladder.doublings_since_time = ladder.refining_space ? ladder.doublings_since_time + 1 : 0;
}

double work_of(const Ladder& ladder, const problem::Domain& domain) {
  const auto [nx, ny] = grid_points(domain, ladder.points);
  return static_cast<double>(nx * ny) * static_cast<double>(ladder.steps);
}

bool is_affordable(const Ladder& ladder, const problem::Domain& domain, double max_work) {
  const auto [nx, ny] = grid_points(domain, ladder.points);
  return nx * ny <= most_points && work_of(ladder, domain) <= max_work;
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

io::Archive to_archive(const SpectralSolution& solution) {
  io::Archive archive;
  archive.arrays["outcome"] =
      compute::to_tensor(std::vector{static_cast<double>(solution.resolution.points),
                                     static_cast<double>(solution.resolution.steps),
                                     static_cast<double>(solution.ranks), solution.error});
  for (std::size_t n = 0; n < solution.answers.size(); ++n)
    archive.arrays[answer_name(n)] = solution.answers[n];
  return archive;
}

SpectralSolution from_archive(const io::Archive& archive, std::size_t answers) {
  const auto outcome = compute::to_vector(archive.arrays.at("outcome"));
  SpectralSolution solution{.answers = {},
                            .resolution = {std::llround(outcome[0]), std::llround(outcome[1])},
                            .ranks = static_cast<int>(outcome[2]),
                            .error = outcome[3]};
  for (std::size_t n = 0; n < answers; ++n)
    solution.answers.push_back(archive.arrays.at(answer_name(n)));
  return solution;
}

/// Options that mark what they save with the schedule, and resume only from what has that mark.
/// Files with none are from a solver that left short spans unrefined, so they may be wrong.
SpectralOptions tied_to(const Schedule& schedule, SpectralOptions options) {
  const std::string mark =
      fmt::format("{} steps in {} spans", schedule.steps(), schedule.spans().size());
  if (options.resume.texts["schedule"] != mark) options.resume = {};
  options.save = [mark, save = options.save](io::Archive progress) {
    progress.texts["schedule"] = mark;
    save(progress);
  };
  return options;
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

std::string SpectralSolution::description() const {
  return fmt::format("{} points, {} steps, {} rank{}, error {:.1e}", resolution.points,
                     resolution.steps, ranks, ranks == 1 ? "" : "s", error);
}

void check_spectral(const problem::Problem& problem) {
  require_line_or_plane(problem.domain);
  static_cast<void>(SplitSystem(problem));
}

SpectralSolution solve_spectral_at(const problem::Problem& problem,
                                   const std::vector<Request>& requests,
                                   const comm::Communicator& ranks, Resolution resolution,
                                   const SpectralOptions& options) {
  const SplitSystem system(problem);
  const Schedule schedule(problem, system, requests, resolution.steps, ranks);
  resolution.steps = schedule.steps();
  return run_once(problem, system, schedule, requests, ranks, resolution, options).solution;
}

SpectralSolution solve_spectral(const problem::Problem& problem,
                                const std::vector<Request>& requests,
                                const comm::Communicator& ranks, const SpectralOptions& options) {
  const SplitSystem system(problem);
  for (const Request& request : requests) {
    for (const expr::Symbol& symbol : request.symbols) static_cast<void>(system.position(symbol));
  }
  std::optional<OneThread> one_thread;
  if (problem.domain.dimensions() == 1) one_thread.emplace();
  const problem::Scales scales(problem);
  const Schedule schedule(problem, system, requests,
                          first_steps(problem.domain, scales, requests.front()), ranks);
  SpectralOptions rung = tied_to(schedule, options);
  const io::Archive& saved = rung.resume;
  if (saved.arrays.contains("outcome")) return from_archive(saved, requests.size());

  Ladder ladder = first_rung(problem, scales, schedule);
  Tensor previous;
  if (saved.texts.contains("ladder")) {
    ladder = nlohmann::json::parse(saved.texts.at("ladder")).get<Ladder>();
    if (saved.arrays.contains("previous")) previous = saved.arrays.at("previous");
  } else if (!is_affordable(ladder, problem.domain, options.max_work)) {
    throw NotApplicable(
        fmt::format("it cannot afford the {:.1e} steps of its coarsest solve, on {} points",
                    static_cast<double>(ladder.steps), ladder.points));
  }
  const auto save = rung.save;
  const auto finish = [&](const SpectralSolution& solution) {
    ranks.on_root([&] { save(to_archive(solution)); });
    return solution;
  };
  rung.save = [&](io::Archive progress) {
    progress.texts["ladder"] = nlohmann::json(ladder).dump();
    if (previous.defined()) progress.arrays["previous"] = previous;
    save(progress);
  };

  const double tolerance = problem.reference.tolerance;
  for (;; rung.resume = {}) {
    Run run = run_once(problem, system, schedule, requests, ranks,
                       {ladder.points, ladder.steps, ladder.scheme}, rung);
    if (run.overflow_time) {
      handle_overflow(ladder, *run.overflow_time, problem, schedule);
      if (is_affordable(ladder, problem.domain, options.max_work)) continue;
      throw NotApplicable(fmt::format(
          "it overflows near t = {:.3g} at every resolution it can afford", *run.overflow_time));
    }
    if (is_doubted(ladder, previous, run.solution.answers.front(), ranks)) {
      ladder.steps *= 2;
      if (is_affordable(ladder, problem.domain, options.max_work)) continue;
      throw NotApplicable("its steps are unstable at every resolution it can afford");
    }
    if (previous.defined()) observe(ladder, previous, run.solution.answers.front(), ranks);
    previous = run.solution.answers.front();
    run.solution.error = std::hypot(ladder.space.error(), ladder.time.error());
    const bool is_met = run.solution.error <= tolerance;
    if (is_met && ladder.doublings_since_time <= 1) return finish(run.solution);

    if (ladder.scheme == Scheme::Exponential && ladder.time.is_slow() &&
        ladder.time.change < 1e-3 && system.is_dispersive()) {
      ladder.scheme = Scheme::IntegratingFactor;
      ladder.time = {};
      previous.reset();
      continue;
    }
    ladder.refining_space = !is_met && ladder.space.error() >= ladder.time.error();
    (ladder.refining_space ? ladder.points : ladder.steps) *= 2;
    if (is_affordable(ladder, problem.domain, options.max_work) &&
        is_worthwhile(ladder, problem.domain, run.solution.error, tolerance, options.max_work)) {
      continue;
    }
    if (run.solution.error <= worst_error) return finish(run.solution);
    throw NotApplicable(
        fmt::format("it does not converge: at {} points and {} steps the answer still changes; "
                    "the solution may be chaotic, or not smooth",
                    run.solution.resolution.points, run.solution.resolution.steps));
  }
}

}  // namespace tppinn::reference
