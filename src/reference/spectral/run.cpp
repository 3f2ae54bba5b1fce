#include "reference/spectral/run.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/full.h>
#include <c10/util/accumulate.h>

#include <algorithm>

#include "reference/spectral/launch.hpp"
#include "reference/spectral/stepper.hpp"

namespace tppinn::reference {
namespace {

// Steps between looks at the state and at the clock.
constexpr Index steps_between_checks = 32;

/// All that keep answers work on every grid, so they are no more than the coarsest can take.
int keepers_of(const problem::Domain& domain, const std::vector<Request>& requests,
               const comm::Communicator& ranks, const SpectralOptions& options) {
  Index numbers = 0;
  for (const Request& request : requests) numbers += c10::multiply_integers(request.shape());
  return static_cast<int>(std::min<Index>(
      {compute::ceil_div(numbers, options.kept_per_rank), ranks.size(),
       domain.dimensions() == 1 ? 1 : Fourier::most_ranks(grid_points(domain, least_points))}));
}

int working_ranks(const Task& task, const Points& points) {
  const Index most = std::min<Index>(task.ranks.size(), Fourier::most_ranks(points));
  const Index worthwhile =
      std::max<Index>(task.keepers, total(points) / task.options.min_points_per_rank);
  // NCCL joins all ranks, and fewer would trade through their hosts.
  if (task.place.is_cuda() && task.ranks.uses_nccl() && worthwhile > 1)
    return static_cast<int>(most);
  return static_cast<int>(std::min(most, worthwhile));
}

class Solve {
 public:
  Solve(const Task& task, const comm::Communicator& ranks, const Kept& earlier,
        SpectralSolution& solution)
      : task_(task),
        domain_(task.problem.domain),
        schedule_(task.schedule),
        ranks_(ranks),
        earlier_(earlier),
        answers_(solution.answers),
        refinement_(solution.resolution.steps / schedule_.steps()),
        stepper_(task.problem, task.system, grid_points(domain_, solution.resolution.points),
                 solution.resolution.scheme, ranks, task.place) {}

  /// Returns the time of an overflow, if there is one.
  std::optional<double> run(const Kept& resume) {
    const Index resume_at = restore(resume);
    if (resume_at == 0) record(domain_.time().lower);
    Index taken = 0;
    double step = 0;
    for (const auto& [span, coarsest_steps] : schedule_.spans()) {
      const Index count = coarsest_steps * refinement_;
      // Spans that differ only by rounding share one step, and so one set of coefficients.
      if (std::abs(span.length() - (static_cast<double>(count) * step)) > schedule_.rounding() ||
          taken == 0)
        step = span.length() / static_cast<double>(count);
      for (Index k = 0; k < count; ++k, ++taken) {
        if (taken < resume_at) continue;
        const double time = span.lower + (static_cast<double>(k) * step);
        if (taken > resume_at && taken % steps_between_checks == 0 && !check(taken)) return time;
        stepper_.advance(time, step, span);
      }
      if (taken <= resume_at) continue;
      if (!stepper_.is_finite()) return span.upper;
      record(span.upper);
    }
    return std::nullopt;
  }

 private:
  /// A state that was divided among another number of ranks is solved for again.
  Index restore(const Kept& resume) {
    const auto& shared = resume.shared.arrays;
    if (!shared.contains("rows/state") || shared.at("rows/state").item<int>() != ranks_.size())
      return 0;
    stepper_.restore(resume.divided.at("state")[0]);
    for (std::size_t n = 0; n < answers_.size(); ++n)
      answers_[n].copy_(resume.divided.at(answer_name(n)).transpose(0, 1));
    return shared.at("steps").item<Index>();
  }

  /// Returns whether the state is still finite.
  bool check(Index taken) {
    stepper_.keep_real();
    if (!stepper_.is_finite()) return false;
    const auto pause = static_cast<Pause>(ranks_.max(static_cast<int>(task_.options.pause())));
    if (pause == Pause::None) return true;
    Kept progress = earlier_;
    progress.shared.arrays["steps"] = at::full({1}, taken, at::kDouble);
    progress.divided["state"] = stepper_.state().unsqueeze(0);
    for (std::size_t n = 0; n < answers_.size(); ++n)
      progress.divided[answer_name(n)] = answers_[n].transpose(0, 1);
    save(task_.options.file, progress, ranks_);
    if (pause == Pause::SaveAndStop) throw Interrupted("during the reference solve");
    return true;
  }

  void record(double time) {
    for (std::size_t n = 0; n < answers_.size(); ++n) {
      const Request& request = task_.requests[n];
      const expr::Column& times = request.grid.axes[expr::T];
      const Index frame =
          std::ranges::lower_bound(times, time - schedule_.rounding()) - times.begin();
      if (frame == std::ssize(times) || times[frame] > time + schedule_.rounding()) continue;
      int keeper = 0;
      while (!rows_of(keeper, task_.keepers, std::ssize(times)).contains(frame)) ++keeper;

      // An axis that includes its upper end gets the lower end's values again.
      Points points{1, 1, 1};
      for (const expr::Axis axis : domain_.space_axes()) {
        const expr::Column& places = request.grid.axes[axis];
        points[axis] = std::ssize(places) -
                       (places.size() > 1 && places.back() == domain_.box[axis].upper ? 1 : 0);
      }
      Tensor values = stepper_.sample(request.symbols, points, keeper);
      if (ranks_.rank() != keeper) continue;
      for (const expr::Axis axis : domain_.space_axes()) {
        if (points[axis] < std::ssize(request.grid.axes[axis]))
          values = at::cat({values, values.narrow(-1 - axis, 0, 1)}, -1 - axis);
      }
      answers_[n]
          .select(1, frame - rows_of(keeper, task_.keepers, std::ssize(times)).first)
          .copy_(values);
    }
  }

  const Task& task_;
  const problem::Domain& domain_;
  const Schedule& schedule_;
  const comm::Communicator& ranks_;
  const Kept& earlier_;
  std::vector<Tensor>& answers_;
  Index refinement_;  // steps for each of the schedule's
  Stepper stepper_;
};

}  // namespace

Task::Task(const problem::Problem& posed, const std::vector<Request>& asked,
           const comm::Communicator& group, const SpectralOptions& chosen, Index least_steps)
    : problem(posed),
      requests(asked),
      ranks(group),
      options(chosen),
      place(place_for(chosen.device)),
      system(posed),
      schedule(posed, system, asked, least_steps, group),
      keepers(keepers_of(posed.domain, asked, group, chosen)) {}

Run run_once(const Task& task, Resolution resolution, const Kept& resume, const Kept& earlier) {
  const comm::Communicator& ranks = task.ranks;
  Run run;
  run.solution.keepers = task.keepers;
  run.solution.resolution = resolution;
  run.solution.ranks = working_ranks(task, grid_points(task.problem.domain, resolution.points));
  for (const Request& request : task.requests) {
    auto shape = request.shape();
    shape[1] = rows_of(ranks.rank(), task.keepers, shape[1]).count;
    run.solution.answers.push_back(at::full(shape, std::nan(""), at::kDouble));
  }

  // Ranks that are left out learn here how it ended.
  double overflow_time = std::nan("");
  bool interrupted = false;
  std::string refusal;
  const auto working = ranks.first(run.solution.ranks);
  std::exception_ptr fault;
  try {
    if (working) {
      Solve solve(task, *working, earlier, run.solution);
      overflow_time = solve.run(resume).value_or(overflow_time);
    }
  } catch (const Interrupted&) {
    interrupted = true;
  } catch (const NotApplicable& why) {
    refusal = why.what();
  } catch (const SharedFault&) {
    fault = std::current_exception();
  }
  ranks.together([&] {
    if (fault) std::rethrow_exception(fault);
  });
  if (ranks.any(interrupted)) throw Interrupted("during the reference solve");
  if (refusal = ranks.agree(refusal); !refusal.empty()) throw NotApplicable(refusal);
  overflow_time = ranks.agree(overflow_time);
  if (!std::isnan(overflow_time)) run.overflow_time = overflow_time;
  return run;
}

}  // namespace tppinn::reference
