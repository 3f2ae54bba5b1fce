#include "reference/spectral/run.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/full.h>
#include <fmt/format.h>

#include <algorithm>

#include "reference/spectral/stepper.hpp"

namespace tppinn::reference {
namespace {

// Steps between looks at the state and at the clock.
constexpr Index steps_between_checks = 32;

at::Device place_for(at::Device device) {
  return kernels::start(device.is_cuda() ? device.index() : -1) ? device : at::Device(at::kCPU);
}

class Solve {
 public:
  Solve(const problem::Problem& problem, const SplitSystem& system, const Schedule& schedule,
        const std::vector<Request>& requests, const comm::Communicator& ranks,
        Resolution resolution, const SpectralOptions& options, std::vector<Tensor>& answers)
      : domain_(problem.domain),
        schedule_(schedule),
        requests_(requests),
        ranks_(ranks),
        options_(options),
        answers_(answers),
        refinement_(resolution.steps / schedule.steps()),
        stepper_(problem, system, grid_points(domain_, resolution.points), resolution.scheme, ranks,
                 place_for(options.device)) {}

  /// Returns the time of an overflow, if there is one.
  std::optional<double> run() {
    const Index resume_at = restore();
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
  Index restore() {
    const auto& saved = options_.resume.arrays;
    if (!saved.contains("state")) return 0;
    stepper_.restore(saved.at("state"));
    for (std::size_t n = 0; n < answers_.size(); ++n) answers_[n].copy_(saved.at(answer_name(n)));
    return saved.at("steps").item<Index>();
  }

  /// Returns whether the state is still finite.
  bool check(Index taken) {
    stepper_.keep_real();
    if (!stepper_.is_finite()) return false;
    const auto pause = static_cast<Pause>(ranks_.max(static_cast<int>(options_.pause())));
    if (pause == Pause::None) return true;
    io::Archive progress;
    progress.arrays = {{"state", stepper_.save()}, {"steps", at::full({1}, taken, at::kDouble)}};
    for (std::size_t n = 0; n < answers_.size(); ++n) progress.arrays[answer_name(n)] = answers_[n];
    ranks_.on_root([&] { options_.save(progress); });
    if (pause == Pause::SaveAndStop) throw Interrupted("during the reference solve");
    return true;
  }

  void record(double time) {
    for (std::size_t n = 0; n < requests_.size(); ++n) {
      const auto& axes = requests_[n].grid.axes;
      const auto found = std::ranges::lower_bound(axes[expr::T], time - schedule_.rounding());
      if (found == axes[expr::T].end() || *found > time + schedule_.rounding()) continue;
      // An axis that includes its upper end gets the lower end's values again.
      const auto repeats = [&](expr::Axis axis) {
        return axes[axis].size() > 1 && axes[axis].back() == domain_.box[axis].upper ? 1 : 0;
      };
      Tensor values =
          stepper_.sample(requests_[n].symbols, {std::ssize(axes[expr::X]) - repeats(expr::X),
                                                 std::ssize(axes[expr::Y]) - repeats(expr::Y)});
      for (const expr::Axis axis : {expr::X, expr::Y}) {
        values = at::cat({values, values.narrow(2 - axis, 0, repeats(axis))}, 2 - axis);
      }
      answers_[n].select(1, found - axes[expr::T].begin()).copy_(values.unsqueeze(1));
    }
  }

  const problem::Domain& domain_;
  const Schedule& schedule_;
  const std::vector<Request>& requests_;
  const comm::Communicator& ranks_;
  const SpectralOptions& options_;
  std::vector<Tensor>& answers_;
  Index refinement_;  // steps for each of the schedule's
  Stepper stepper_;
};

}  // namespace

std::string answer_name(std::size_t n) { return fmt::format("answer{}", n); }

void require_line_or_plane(const problem::Domain& domain) {
  if (domain.dimensions() != 1 && domain.dimensions() != 2)
    throw NotApplicable("it takes one or two space coordinates");
}

std::array<Index, 2> grid_points(const problem::Domain& domain, Index points) {
  const double aspect = domain.box[expr::Y].length() / domain.box[expr::X].length();
  if (aspect == 0) return {points, 1};
  return {points, std::llround(static_cast<double>(points) *
                               std::exp2(std::clamp(std::round(std::log2(aspect)), -2.0, 2.0)))};
}

Run run_once(const problem::Problem& problem, const SplitSystem& system, const Schedule& schedule,
             const std::vector<Request>& requests, const comm::Communicator& ranks,
             Resolution resolution, const SpectralOptions& options) {
  const auto points = grid_points(problem.domain, resolution.points);
  const Index worthwhile =
      std::min(points[0] * points[1] / options.min_points_per_rank, Fourier::most_ranks(points));
  Run run;
  run.solution.resolution = resolution;
  run.solution.ranks = static_cast<int>(std::clamp<Index>(worthwhile, 1, ranks.size()));
  for (const Request& request : requests) {
    run.solution.answers.push_back(at::full(request.shape(), std::nan(""), at::kDouble));
  }

  // Ranks that are left out learn here how it ended.
  double overflow_time = std::nan("");
  bool interrupted = false;
  const auto working = ranks.first(run.solution.ranks);
  std::exception_ptr fault;
  try {
    if (working) {
      Solve solve(problem, system, schedule, requests, *working, resolution, options,
                  run.solution.answers);
      overflow_time = solve.run().value_or(overflow_time);
    }
  } catch (const Interrupted&) {
    interrupted = true;
  } catch (const SharedFault&) {
    fault = std::current_exception();
  }
  ranks.together([&] {
    if (fault) std::rethrow_exception(fault);
  });
  if (ranks.any(interrupted)) throw Interrupted("during the reference solve");
  overflow_time = ranks.agree(overflow_time);
  if (!std::isnan(overflow_time)) run.overflow_time = overflow_time;
  for (const Tensor& answer : run.solution.answers) ranks.broadcast(answer);
  return run;
}

}  // namespace tppinn::reference
