#include "app/device_choice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "app/forecast.hpp"
#include "tppinn/adapt/planning.hpp"
#include "tppinn/stage/ansatz.hpp"
#include "tppinn/stage/design.hpp"
#include "tppinn/stage/footprint.hpp"

namespace tppinn::app {
namespace {

struct Calls {
  double launches;
  double waits;
};

// Counted on the tests' stand-in for the GPU, and rounded: a whole slab of batched patches, and a
// step on one network or one sampled patch. perf/model.py --count prints such counts.
constexpr Calls batched_slab{5000, 300};
constexpr Calls second_order_step{240, 5};
constexpr Calls first_order_step{170, 1};
// What an optimiser typically takes in a stage, unless the config says.
constexpr compute::Index second_order_steps = 20;
constexpr compute::Index first_order_steps = 1000;
// Batched patches start coarse on purpose. The shipped droplets end with about this many times as
// many along each axis, time included.
constexpr double refinement = 4;
// One for each Gauss-Newton step, and one for the propagated error.
constexpr double solves_in_a_slab = 5;

double stages_like(const stage::RunContext& context, const stage::Attempt& attempt) {
  return context.domain().time().length() / attempt.time.length();
}

/// The steps of the costliest optimisers, whose flops a footprint gives.
double steps_of(const stage::StageDesign& design, bool has_gram) {
  double steps = 0;
  for (const problem::OptimizerPlan& plan : design.optimizers) {
    if (has_gram != (plan.method == problem::Method::LevenbergMarquardt)) continue;
    steps +=
        static_cast<double>(plan.steps.value_or(has_gram ? second_order_steps : first_order_steps));
  }
  return steps;
}

/// A footprint's flops are those of one solve on each slab.
Workload batched_workload(const stage::RunContext& context, const stage::Attempt& attempt) {
  const network::Partition partition{{}, attempt.cuts};
  double finer_in_space = 1;
  for (const expr::Axis axis : context.domain().space_axes())
    finer_in_space *= adapt::may_cut(context, attempt, axis) ? refinement : 1;
  const double repeats = refinement * stages_like(context, attempt);
  const double slabs = repeats * static_cast<double>(partition.count(expr::T));
  const double patches = finer_in_space * static_cast<double>(partition.stride(expr::T));
  return {.flops = repeats * finer_in_space * solves_in_a_slab *
                   stage::footprint(context, attempt).flops,
          .launches = slabs * batched_slab.launches,
          .waits = slabs * batched_slab.waits,
          .busy_ranks = std::min<double>(context.ranks().size(), patches)};
}

/// Ranks share one network's points, or else take whole patches, each with launches of its own.
Workload sampled_workload(const stage::RunContext& context, const stage::Attempt& attempt) {
  const stage::Footprint footprint = stage::footprint(context, attempt);
  const stage::StageDesign design(context, attempt);
  const double steps = stages_like(context, attempt) * steps_of(design, footprint.has_gram);
  const Calls step = footprint.has_gram ? second_order_step : first_order_step;
  const auto patches = static_cast<double>(design.architecture.partition().count());
  const double ranks = context.ranks().size();
  return {.flops = steps * footprint.flops,
          .launches = steps * step.launches * std::ceil(patches / ranks),
          .waits = steps * step.waits,
          .busy_ranks = patches > 1 ? std::min(ranks, patches) : ranks};
}

Workload workload_of(const stage::RunContext& context) {
  const stage::Attempt first = adapt::plan_attempt(context, {}, 1, context.domain().time().lower);
  return (stage::is_batched(context, first) ? batched_workload : sampled_workload)(context, first);
}

}  // namespace

std::optional<std::string> choose_device(stage::RunContext& context, comm::DeviceRequest request) {
  const comm::Communicator ranks = context.ranks();
  const int sharers = comm::ranks_per_gpu(ranks);
  if (sharers == 0) return std::nullopt;

  Workload work{};
  ranks.together([&] { work = workload_of(context); });
  const double threads = -ranks.max(-context.device().workers());
  const Forecast times = forecast(work, threads, sharers);
  const bool takes_gpu = ranks.agree(times.favours_gpu() ? 1 : 0) > 0;
  if (takes_gpu) {
    request.kind = "cuda";
    context.placement = comm::place(ranks, request);
  }
  return fmt::format(
      "device: {}, since about {:.1e} flops in {:.1e} launches would take {:.3g} s on the CPU and "
      "{:.3g} s on the GPU; --device overrules this",
      takes_gpu ? "GPU" : "CPU", work.flops, work.launches, times.cpu_seconds, times.gpu_seconds);
}

}  // namespace tppinn::app
