#include "app/reports.hpp"

#include <fmt/ranges.h>
#include <sys/resource.h>

#include <nlohmann/json.hpp>

#include "app/display.hpp"
#include "tppinn/march/ansatz.hpp"
#include "tppinn/march/bench.hpp"
#include "tppinn/march/memory.hpp"
#include "tppinn/march/yardstick.hpp"

namespace tppinn::app {
namespace {

using compute::Index;

constexpr double bench_seconds = 3;
// A step's reduction moves the gradient or the Gram matrix however few the points are. With fewer
// points than this on a rank, it takes a tenth of the step or more: see docs/clusters.md.
constexpr Index fewest_points_per_core = 256;
constexpr Index fewest_points_per_card = 16384;

std::string describe(const problem::OptimizerPlan& plan) {
  const char* name = problem::method_names.at(static_cast<int>(plan.method));
  return plan.steps ? fmt::format("{} for {} steps", name, *plan.steps) : name;
}

void print_stage(const march::Setting& setting, const march::Attempt& attempt, bool is_last,
                 int ranks) {
  const march::StageDesign design(setting, attempt);
  const march::Footprint needs = march::footprint(setting, attempt);
  std::vector<std::string> optimizers;
  optimizers.reserve(design.optimizers.size());
  for (const problem::OptimizerPlan& plan : design.optimizers) optimizers.push_back(describe(plan));
  const Index patches = design.architecture.partition().count();
  const std::size_t terms = design.architecture.degrees.size();
  const std::string ansatz =
      attempt.hidden.empty()
          ? fmt::format("{} Chebyshev patch(es) of {} terms", patches, terms)
          : fmt::format("{} network(s) of {} neurons and {} polynomials", patches,
                        fmt::join(attempt.hidden, "-"), terms);
  fmt::print("# stage {}{}: {} ({} parameters), since {}\n", attempt.stage, is_last ? " and on" : "",
             ansatz, needs.parameters, march::choose_ansatz(setting, attempt.stage).reason);
  const std::string method =
      march::is_batched(setting, attempt)
          ? "Gauss-Newton with conjugate gradients, on points that all patches share"
          : fmt::format("{}; points: {} interior, {} initial, {} boundary",
                        fmt::join(optimizers, ", then "), design.interior_points,
                        design.initial_points, design.boundary_points);
  fmt::print("#   {}; {:.3g} GFLOP a step\n", method, needs.flops / 1e9);
  fmt::print("#   memory: {:.0f} MB a rank beside the program itself, of {:.0f} MB\n",
             std::ceil(needs.bytes / 1e6), static_cast<double>(setting.placement.memory) / 1e6);

  const Index fewest = setting.device().is_cuda() ? fewest_points_per_card : fewest_points_per_core;
  if (patches > 1 && patches < ranks) {
    fmt::print(
        "#   too little work for {} ranks: each takes whole patches, and there are {} at first\n",
        ranks, patches);
  } else if (patches == 1 && ranks > 1 && design.interior_points < fewest * ranks) {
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
void check(march::Setting& setting, const Options& options) {
  march::check_memory(setting);
  const march::Yardstick yardstick(setting);
  if (!setting.ranks().is_root()) return;

  const problem::TrainingPlan& training = setting.config.training;
  const int ranks = options.planned_ranks > 0 ? options.planned_ranks : setting.ranks().size();
  fmt::print("# The config is valid. The plan, on {} x {}:\n", ranks, setting.device().name());
  const auto attempts = march::sample_attempts(setting);
  if (training.edges.empty()) {
    fmt::print("# stages: chosen as the run goes; the first is {:.4g} long\n",
               attempts.front().time.length());
  } else {
    fmt::print("# stages: {}\n", training.edges.size() - 1);
  }
  for (const march::Attempt& attempt : attempts)
    print_stage(setting, attempt, attempt.stage > std::ssize(training.listed), ranks);
  fmt::print("# reference: {}{}{}\n", yardstick.kind(), yardstick.remark().empty() ? "" : "; ",
             yardstick.remark());
  std::vector<std::size_t> counts;
  for (const expr::Axis axis : setting.domain().space_axes())
    counts.push_back(yardstick.grid().axes[axis].size());
  fmt::print("# output: {} times{}\n\n{}", yardstick.grid().axes[expr::T].size(),
             counts.empty() ? "" : fmt::format(" of {} points", fmt::join(counts, " x ")),
             setting.config.resolved);
}

void bench(march::Setting& setting, const Options& options) {
  march::check_memory(setting);
  // Boundary values cost the same whatever they are, so the reference is not solved for them.
  const march::Yardstick yardstick(setting);
  for (march::Trace& trace : setting.traces) {
    if (!trace.values.defined())
      trace.values = compute::to_tensor(std::vector{0.0}).expand(trace.request.shape());
  }
  const auto timings = march::time_steps(setting, options.bench_steps, bench_seconds);
  const double megabytes = setting.ranks().max(peak_megabytes());
  if (!setting.ranks().is_root()) return;

  auto rows = nlohmann::ordered_json::array();
  for (const march::StepTiming& timing : timings) {
    rows.push_back({{"optimizer", problem::method_names.at(static_cast<int>(timing.method))},
                    {"ranks", setting.ranks().size()},
                    {"device", setting.device().name()},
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

  fmt::print("{} x {}; at most {:.0f} MB a rank; milliseconds a step\n\n", setting.ranks().size(),
             setting.device().name(), megabytes);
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
