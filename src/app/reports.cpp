#include "app/reports.hpp"

#include <fmt/ranges.h>
#include <sys/resource.h>

#include <nlohmann/json.hpp>

#include "app/display.hpp"
#include "tppinn/march/bench.hpp"
#include "tppinn/march/memory.hpp"
#include "tppinn/march/reference_solution.hpp"
#include "tppinn/stage/ansatz.hpp"

namespace tppinn::app {
namespace {

using compute::Index;

constexpr double bench_seconds = 3;
// A step's reduction moves the gradient or the Gram matrix however few the points are. With fewer
// points than this on a rank, it takes a tenth of the step or more: see docs/clusters.md.
constexpr Index fewest_points_per_core = 256;
constexpr Index fewest_points_per_gpu = 16384;

std::string describe(const problem::OptimizerPlan& plan) {
  const char* name = problem::method_names.at(static_cast<int>(plan.method));
  return plan.steps ? fmt::format("{} for {} steps", name, *plan.steps) : name;
}

void print_stage(const stage::RunContext& context, const stage::Attempt& attempt, bool is_last,
                 int ranks) {
  const stage::StageDesign design(context, attempt);
  const stage::Footprint needs = stage::footprint(context, attempt);
  std::vector<std::string> optimizers;
  optimizers.reserve(design.optimizers.size());
  for (const problem::OptimizerPlan& plan : design.optimizers) optimizers.push_back(describe(plan));
  const Index patches = design.architecture.partition().count();
  const std::size_t terms = design.architecture.degrees.size();
  const std::string ansatz = attempt.hidden.empty()
                                 ? fmt::format("{} Chebyshev patch(es) of {} terms", patches, terms)
                                 : fmt::format("{} network(s) of {} neurons and {} polynomials",
                                               patches, fmt::join(attempt.hidden, "-"), terms);
  fmt::print("# stage {}{}: {} ({} parameters), since {}\n", attempt.stage,
             is_last ? " and on" : "", ansatz, needs.parameters,
             stage::choose_ansatz(context, attempt.stage).reason);
  const std::string method =
      stage::is_batched(context, attempt)
          ? "Gauss-Newton with conjugate gradients, on points that all patches share"
          : fmt::format("{}; points: {} interior, {} initial, {} boundary",
                        fmt::join(optimizers, ", then "), design.interior_points,
                        design.initial_points, design.boundary_points);
  fmt::print("#   {}; {:.3g} GFLOP a step\n", method, needs.flops / 1e9);
  fmt::print("#   memory: {:.0f} MB a rank beside the program itself, of {:.0f} MB\n",
             std::ceil(needs.bytes / 1e6), static_cast<double>(context.placement.memory) / 1e6);

  const Index fewest = context.device().is_cuda() ? fewest_points_per_gpu : fewest_points_per_core;
  const bool grows_with_ranks =
      attempt.steps > 0 && !context.config.training.stage(attempt.stage).points.interior;
  if (patches > 1 && patches < ranks) {
    fmt::print(
        "#   too little work for {} ranks: each takes whole patches, and there are {} at first\n",
        ranks, patches);
  } else if (patches == 1 && ranks > 1 && !grows_with_ranks &&
             design.interior_points < fewest * ranks) {
    fmt::print("#   too little work for {} ranks: use at most {}, or at least {} interior points\n",
               ranks, std::max<Index>(1, design.interior_points / fewest), fewest * ranks);
  }
}

double peak_megabytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss) * 1024 / 1e6;
}

}  // namespace

// The plan is printed as comments, so the whole output is a config.
void check(stage::RunContext& context, const Options& options) {
  march::check_memory(context);
  const march::ReferenceSolution reference(context);
  if (!context.ranks().is_root()) return;

  const problem::TrainingPlan& training = context.config.training;
  const int ranks = options.planned_ranks > 0 ? options.planned_ranks : context.ranks().size();
  fmt::print("# The config is valid. The plan, on {} x {}:\n", ranks, context.device().name());
  const auto attempts = march::sample_attempts(context);
  if (training.edges.empty()) {
    fmt::print("# stages: chosen as the run goes; the first is {:.4g} long\n",
               attempts.front().time.length());
  } else {
    fmt::print("# stages: {}\n", training.edges.size() - 1);
  }
  for (const stage::Attempt& attempt : attempts)
    print_stage(context, attempt, attempt.stage > std::ssize(training.listed), ranks);
  fmt::print("# reference: {}{}{}\n", reference.kind(), reference.remark().empty() ? "" : "; ",
             reference.remark());
  std::vector<std::size_t> counts;
  for (const expr::Axis axis : context.domain().space_axes())
    counts.push_back(reference.grid().axes[axis].size());
  fmt::print("# output: {} times{}\n\n{}", reference.grid().axes[expr::T].size(),
             counts.empty() ? "" : fmt::format(" of {} points", fmt::join(counts, " x ")),
             context.config.resolved);
}

void bench(stage::RunContext& context, const Options& options) {
  march::check_memory(context);
  // Boundary values cost the same whatever they are, so the reference is not solved for them.
  const march::ReferenceSolution reference(context);
  for (stage::Trace& trace : context.traces) {
    if (!trace.values.defined())
      trace.values = compute::to_tensor(std::vector{0.0}).expand(trace.request.shape());
  }
  const auto timings = march::time_steps(context, options.bench_steps, bench_seconds);
  const double megabytes = context.ranks().max(peak_megabytes());
  if (!context.ranks().is_root()) return;

  auto rows = nlohmann::ordered_json::array();
  for (const march::StepTiming& timing : timings) {
    rows.push_back({{"optimizer", problem::method_names.at(static_cast<int>(timing.method))},
                    {"ranks", context.ranks().size()},
                    {"device", context.device().name()},
                    {"parameters", timing.parameters},
                    {"points", timing.points},
                    {"steps", timing.steps},
                    {"step_seconds", timing.total},
                    {"compute_seconds", timing.compute},
                    {"reduce_seconds", timing.reduce},
                    {"solve_seconds", timing.solve},
                    {"points_per_second", static_cast<double>(timing.points) / timing.total},
                    {"first_loss", timing.loss},
                    {"peak_megabytes", megabytes},
                    {"version", march::version()}});
  }
  if (options.bench_json) {
    fmt::print("{}\n", rows.dump(2));
    return;
  }

  fmt::print("{} x {}; at most {:.0f} MB a rank; milliseconds a step\n\n", context.ranks().size(),
             context.device().name(), megabytes);
  fmt::print(
      "optimizer  parameters      points  steps       step    compute     reduce      solve    "
      "points/s\n");
  for (const march::StepTiming& timing : timings) {
    fmt::print("{:<9}  {:>10}  {:>10}  {:>5} {:>10.3f} {:>10.3f} {:>10.3f} {:>10.3f}  {:>10.0f}\n",
               problem::method_names.at(static_cast<int>(timing.method)), timing.parameters,
               timing.points, timing.steps, 1e3 * timing.total, 1e3 * timing.compute,
               1e3 * timing.reduce, 1e3 * timing.solve,
               static_cast<double>(timing.points) / timing.total);
  }
}

}  // namespace tppinn::app
