#include "tppinn/stage/ansatz.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace tppinn::stage {
namespace {

using problem::AnsatzKind;
using problem::StagePlan;

constexpr double most_sampled_patches = 1024;
constexpr Index most_batched_patches = 1 << 16;
// Points that feed fewer patches than this leave refinement too little room.
constexpr double fewest_patches_fed = 64;
// By the number of space axes. A patch's matrices grow as the degree to twice the power of all
// axes, so further digits come cheaper from smaller patches.
constexpr std::array most_digits{8.0, 8.0, 6.0, 4.0};

/// How many patches the points that the user has set give twice as many as their polynomials need.
double patches_fed(const problem::PointCounts& points, const expr::MultiIndex& degree) {
  const auto fed = [](const std::optional<Index>& count, int terms) {
    return count ? static_cast<double>(*count) / (2 * terms) : most_sampled_patches;
  };
  int across = 1;
  for (const expr::Axis axis : expr::all_axes) across *= axis == expr::T ? 1 : degree[axis] + 1;
  const int along = degree[expr::T] + 1;
  if (fed(points.boundary, along) < 1) return 1;
  return std::min(
      {most_sampled_patches, fed(points.interior, across * along), fed(points.initial, across)});
}

// Each digit of accuracy, and each order of the equations, takes about one more degree.
expr::MultiIndex default_degree(const RunContext& context, double caution) {
  const problem::Problem& problem = context.problem();
  const auto axes = problem.domain.space_axes();
  const double tolerance = caution * context.tolerance();
  const double digits = std::clamp(-std::log10(tolerance), 1.0, most_digits.at(axes.size()));
  expr::MultiIndex degree{};
  for (const expr::Axis axis : axes) {
    int order = 2;
    for (const problem::Field& field : problem.fields)
      order = std::max(order, problem.order(field, axis));
    degree[axis] = order + static_cast<int>(std::lround(digits + 4));
  }
  degree[expr::T] =
      std::ranges::max(problem.time_orders) + static_cast<int>(std::lround((0.6 * digits) + 2.5));
  return degree;
}

/// Why patches could not be batched; empty if they could.
std::string against_batching(const RunContext& context, const StagePlan& plan) {
  if (context.problem().is_inverse()) return "there are observations";
  if (!plan.optimizers.empty()) return "training.optimizers is set";
  if (plan.points.interior || plan.points.initial || plan.points.boundary)
    return "training.points is set";
  if (plan.weights || plan.weight_penalty > 0) return "the loss's weights or its penalty are set";
  if (plan.single_precision == true || !plan.warm_start || plan.xavier)
    return "the precision or the first weights are set";
  return "";
}

/// Why a stage whose kind is left open gets a network; empty if it gets patches.
std::string for_a_network(const RunContext& context, const StagePlan& plan,
                          const expr::MultiIndex& degree) {
  if (!plan.hidden.empty()) return "network.hidden is set";
  if (context.config.family) return "there are parameters";
  if (plan.waves) return "network.waves is set";
  if (plan.adaptive_slopes) return "network.adaptive_slopes is set";
  if (plan.degree) return degree == expr::MultiIndex{} ? "network.degree is 0" : "";
  if (!plan.optimizers.empty()) return "training.optimizers is set";
  if (plan.single_precision == true) return "training.precision is float32";
  if (context.is_ill_posed)
    return "the problem is ill-posed, and polynomials would follow its growing short waves";
  if (patches_fed(plan.points, degree) < fewest_patches_fed)
    return "training.points are too few for patches";
  if (context.domain().dimensions() <= 1) return "";
  // Unless they are batched, patches share one matrix over all their interfaces.
  if (context.problem().is_inverse() && context.domain().dimensions() == 2) return "";
  return against_batching(context, plan);
}

}  // namespace

Ansatz choose_ansatz(const RunContext& context, Index stage, double caution) {
  const StagePlan& plan = context.config.training.stage(stage);
  const expr::MultiIndex degree = plan.degree.value_or(default_degree(context, caution));
  if (plan.kind != AnsatzKind::Auto) {
    return {plan.kind, "network.kind is set",
            plan.kind == AnsatzKind::Chebyshev ? degree : expr::MultiIndex{}};
  }
  if (std::string reason = for_a_network(context, plan, degree); !reason.empty())
    return {AnsatzKind::Mlp, std::move(reason), plan.degree.value_or(expr::MultiIndex{})};
  return {AnsatzKind::Chebyshev,
          plan.degree ? "network.degree is set" : "they are quicker than a network here", degree};
}

bool is_batched(const RunContext& context, const Attempt& attempt) {
  return attempt.hidden.empty() &&
         against_batching(context, context.config.training.stage(attempt.stage)).empty();
}

Index most_patches(const RunContext& context, const Attempt& attempt) {
  if (is_batched(context, attempt)) return most_batched_patches;
  return std::llround(
      patches_fed(context.config.training.stage(attempt.stage).points, attempt.degree));
}

}  // namespace tppinn::stage
