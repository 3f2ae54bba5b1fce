#include "reference/spectral/schedule.hpp"

#include <algorithm>
#include <limits>
#include <set>

#include "reference/spectral/drive.hpp"
#include "tppinn/problem/features.hpp"

namespace tppinn::reference {
namespace {

// Runge-Kutta steps are stable up to a rate times step of 2.8, and begin to converge below 1.
constexpr double most_rate_times_step = 1;
// Far beyond what any solve can afford, and far below what an `Index` holds.
constexpr double most_steps_in_span = 1e12;
constexpr Index most_spans = 1 << 18;

/// A few operations' worth, which is how times on a grid and in a config are made.
double rounding_of(const problem::Interval& horizon) {
  return 16 * std::numeric_limits<double>::epsilon() *
         std::max(std::abs(horizon.lower), std::abs(horizon.upper));
}

/// Every time to land on, in order: those requested, the jumps, and enough to show each short
/// pulse. A requested time gives way to a break that it only just misses, or else a step would have
/// an end on each side of the jump.
std::set<double> stops_of(const problem::Problem& problem, const std::vector<Request>& requests,
                          double rounding) {
  const problem::Box& box = problem.domain.box;
  const problem::Axes in_time = problem::Axes().set(expr::T);
  const std::vector<double> cuts =
      problem::Features(problem).resolve(box, {}, in_time, most_spans)[expr::T];
  std::set<double> stops(cuts.begin(), cuts.end());
  stops.insert(box[expr::T].lower);
  for (const Request& request : requests) {
    for (const double time : request.grid.axes[expr::T]) {
      const auto nearest = stops.lower_bound(time - rounding);
      if (nearest == stops.end() || *nearest > time + rounding) stops.insert(time);
    }
  }
  return stops;
}

/// A pulse's steps are a power of two times the usual ones, so that few lengths of step occur: each
/// needs its own matrix functions.
double steps_in(double length, double longest_step, double rate) {
  const double usual = std::max(std::ceil((length / longest_step) - 1e-6), 1.0);
  const double shortfall = std::max(length * rate / most_rate_times_step / usual, 1.0);
  return std::min(usual * std::exp2(std::ceil(std::log2(shortfall))), most_steps_in_span);
}

}  // namespace

Schedule::Schedule(const problem::Problem& problem, const SplitSystem& system,
                   const std::vector<Request>& requests, Index least_steps,
                   const comm::Communicator& ranks)
    : rounding_(rounding_of(problem.domain.time())) {
  const std::set<double> stops = stops_of(problem, requests, rounding_);
  const double longest_step = problem.domain.time().length() / static_cast<double>(least_steps);
  const Drive drive(problem, system);
  std::vector<double> counts;
  for (auto stop = stops.begin(); std::next(stop) != stops.end(); ++stop) {
    const problem::Interval times{*stop, *std::next(stop)};
    spans_.push_back({times, 0});
    counts.push_back(steps_in(times.length(), longest_step, drive.rate(times)));
  }
  // Unlike processors could round to different counts.
  const Tensor agreed = compute::to_tensor(counts);
  ranks.broadcast(agreed);
  counts = compute::to_vector(agreed);
  for (std::size_t n = 0; n < spans_.size(); ++n) spans_[n].steps = std::llround(counts[n]);
}

Index Schedule::steps() const {
  Index steps = 0;
  for (const Span& span : spans_) steps += span.steps;
  return std::max<Index>(steps, 1);
}

double Schedule::share_of(const problem::Interval& times) const {
  double within = 0;
  for (const Span& span : spans_) {
    const problem::Interval overlap{std::max(span.times.lower, times.lower),
                                    std::min(span.times.upper, times.upper)};
    within +=
        static_cast<double>(span.steps) * std::max(overlap.length(), 0.0) / span.times.length();
  }
  return within / static_cast<double>(steps());
}

}  // namespace tppinn::reference
