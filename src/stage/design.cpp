#include "tppinn/stage/design.hpp"

#include <algorithm>

#include "tppinn/network/polynomials.hpp"
#include "tppinn/stage/ansatz.hpp"
#include "tppinn/stage/waves.hpp"

namespace tppinn::stage {
namespace {

// With fewer, each step fits its own points and the error levels off higher.
constexpr Index rows_per_parameter = 3;
constexpr Index rows_per_coefficient = 2;
// Beyond this, the points of a first-order optimiser no longer grow with its network.
constexpr Index most_default_points = 50000;
// SOAP gains more from more steps than from more points, as long as each core or GPU has work.
constexpr Index soap_points = 512;
constexpr Index soap_points_per_parameter = 128;
constexpr Index soap_points_per_core = 128;
constexpr Index soap_points_per_gpu = 8192;
// A network soon fits one set of initial points far better than the state between them.
constexpr Index fresh_initial_sets = 16;
constexpr double least_float32_tolerance = 1e-4;

network::Architecture architecture_of(const RunContext& context, const Attempt& attempt) {
  const problem::StagePlan& plan = context.config.training.stage(attempt.stage);
  const problem::Problem& problem = context.problem();
  network::Architecture architecture;
  architecture.hidden = attempt.hidden;
  architecture.activation = plan.activation;
  architecture.chart.amplitudes.assign(problem.components(), 1);
  architecture.chart.box = problem.domain.box;
  architecture.chart.box[expr::T] = attempt.time;
  architecture.chart.unknown_scales = context.scales.unknowns();
  for (const Index unknown : attempt.inference.zeros)
    architecture.chart.unknown_scales[unknown] = 0;
  if (plan.waves || attempt.steps > 0)
    architecture.chart.waves =
        plan.waves ? plane_waves(context, *plan.waves) : default_waves(context);
  if (const auto& family = context.config.family) {
    for (const problem::Unknown& parameter : family->problem.unknowns)
      architecture.chart.ranges.push_back(parameter.range.value_or(Interval()));
  }
  architecture.cuts = attempt.cuts;
  // On a line a ball saves nothing, since it takes more stages.
  architecture.degrees =
      attempt.hidden.empty() && attempt.has_polynomials() && problem.domain.dimensions() > 1
          ? network::degrees_in_ball(attempt.degree)
          : network::degrees_within(attempt.degree);
  for (const expr::Axis axis : problem.domain.space_axes()) {
    architecture.chart.periodic[axis] = problem.domain.periodic[axis] && plan.exact_periodicity &&
                                        attempt.cuts[axis].empty() && architecture.degrees.empty();
  }
  return architecture;
}

}  // namespace

StageDesign::StageDesign(const RunContext& context, const Attempt& attempt)
    : architecture(architecture_of(context, attempt)) {
  const problem::StagePlan& plan = context.config.training.stage(attempt.stage);
  const problem::Problem& problem = context.problem();
  optimizers = plan.optimizers.empty() ? std::vector<problem::OptimizerPlan>(1) : plan.optimizers;
  if (attempt.steps > 0) {
    optimizers = {{.method = problem::Method::Soap,
                   .steps = attempt.steps,
                   .learning_rate = problem::OptimizerPlan::soap_learning_rate}};
  }
  precision = plan.single_precision.value_or(attempt.steps > 0 &&
                                             context.tolerance() >= least_float32_tolerance)
                  ? at::kFloat
                  : at::kDouble;

  const network::Partition partition = architecture.partition();
  if (plan.resample && plan.adaptive_sampling && partition.count() == 1 &&
      architecture.degrees.empty())
    initial_sets = fresh_initial_sets;
  const Index per_component = architecture.network_size() / problem.components();
  // A family's parameters spread the points as further coordinates do.
  const Index parameters = std::ssize(architecture.chart.ranges);
  const bool has_area = problem.domain.dimensions() + parameters > 1;
  // A network that covers the whole domain has all of its detail to find.
  const Index fewest = partition.stride(expr::T) == 1 && architecture.degrees.empty() ? 256 : 32;
  const auto fitting = [](Index count, Index least) {
    return compute::round_up(std::clamp(count, least, most_default_points), compute::granule);
  };
  Index along_an_end = 1;
  for (const expr::Axis axis : problem.domain.space_axes())
    along_an_end = std::max(along_an_end, partition.count() / partition.count(axis));
  if (attempt.steps > 0) {
    const Index each = context.device().is_cuda() ? soap_points_per_gpu : soap_points_per_core;
    const Index axes = std::max(1, problem.domain.dimensions());
    const Index wanted = (soap_points * axes) + (soap_points_per_parameter * parameters);
    interior_points = plan.points.interior.value_or(
        std::max(wanted * partition.count(), each * context.ranks().size()));
    initial_points = plan.points.initial.value_or(fitting(interior_points * axes / 2, 32));
    boundary_points =
        plan.points.boundary.value_or(fitting(interior_points * (axes + parameters) / 16, 32));
    return;
  }
  interior_points = plan.points.interior.value_or(
      partition.count() *
      fitting((architecture.degrees.empty() ? rows_per_parameter : rows_per_coefficient) *
                  per_component,
              2 * fewest));
  initial_points = plan.points.initial.value_or(
      partition.stride(expr::T) *
      fitting(architecture.degrees.empty()
                  ? per_component / (has_area ? 1 : 3)
                  : 2 * std::ssize(architecture.degrees) / (attempt.degree[expr::T] + 1),
              fewest));
  boundary_points = plan.points.boundary.value_or(
      along_an_end * (has_area ? fitting(per_component / 4, fewest) : 64));
}

}  // namespace tppinn::stage
