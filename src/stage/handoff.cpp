#include "tppinn/stage/handoff.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/zeros.h>

#include "tppinn/loss/block.hpp"
#include "tppinn/network/evaluate.hpp"

namespace tppinn::stage {
namespace {

using compute::Index;
using expr::Symbol;

constexpr Index survey_points = 4096;
// A field that has died away is still measured against this fraction of its first amplitude.
constexpr double least_amplitude = 1e-3;

problem::Grid survey_grid(const RunContext& context, double time) {
  network::Box box = context.domain().box;
  box[expr::T] = {time, time};
  return problem::Grid::cell_middles(box, survey_points);
}

/// Half of the points go where the fields are, and where they are steep.
Tensor odds_of(const RunContext& context, const std::optional<network::Model>& previous,
               const problem::Grid& survey) {
  std::vector<Symbol> symbols = context.problem().values();
  for (const expr::Axis axis : context.domain().space_axes()) {
    for (Symbol slope : context.problem().values()) {
      slope.order[axis] = 1;
      symbols.push_back(slope);
    }
  }
  std::vector<double> sizes;
  sizes.reserve(symbols.size());
  for (const Symbol& symbol : symbols)
    sizes.push_back(context.scales.size_of(symbol, context.scales.amplitudes(), 1));
  const Tensor activity =
      sample_state(context, previous, symbols, compute::to_tensor(survey.points()))
          .div(compute::to_tensor(sizes).unsqueeze(1))
          .square()
          .sum(0)
          .sqrt()
          .nan_to_num(0, 0);
  return activity.div(activity.mean()).nan_to_num(0).add(1).view(survey.shape());
}

/// Each component's amplitude, then the size of all together.
Tensor measure(const RunContext& context, const Tensor& values, bool is_first) {
  const problem::Scales& scales = context.scales;
  std::vector<double> sizes;
  double least_size = 0;
  for (const problem::Field& field : context.problem().fields) {
    const double peak = values.narrow(0, field.component, field.width())
                            .square()
                            .sum(0)
                            .max()
                            .sqrt()
                            .item<double>();
    const double expected = scales.amplitudes()[field.component];
    const double driven = scales.driven()[field.component];
    const double amplitude =
        is_first ? expected : std::max({peak, driven, least_amplitude * expected});
    sizes.insert(sizes.end(), field.width(), amplitude);
    // A field that is still to be driven up from nothing is judged by what it will become.
    if (peak < amplitude / 2) least_size = std::max(least_size, amplitude / 4);
  }
  sizes.push_back(std::max(least_size, values.square().sum(0).mean().sqrt().item<double>()));
  return compute::to_tensor(sizes);
}

}  // namespace

Tensor sample_state(const RunContext& context, const std::optional<network::Model>& previous,
                    const std::vector<Symbol>& symbols, const Tensor& points) {
  if (symbols.empty() || points.size(1) == 0)
    return at::empty({std::ssize(symbols), points.size(1)}, at::kDouble);
  if (previous) return network::evaluate(context.device(), *previous, symbols, points);
  const problem::Problem& problem = context.problem();
  std::vector<expr::Real> fields;
  fields.reserve(symbols.size());
  for (const Symbol& symbol : symbols) fields.push_back(problem.graph->variable(symbol));
  return compute::to_tensor(
      problem::evaluate_at(problem.on_initial_data(fields), compute::to_rows(points)));
}

Handoff survey(const RunContext& context, const std::optional<network::Model>& previous,
               double time) {
  const problem::Problem& problem = context.problem();
  Handoff handoff;
  handoff.symbols = problem.state();
  if (!previous)
    std::erase_if(handoff.symbols, [&](const Symbol& s) { return !problem.initial.contains(s); });
  const Tensor sizes = at::empty({problem.components() + 1}, at::kDouble);
  context.ranks().on_root([&] {
    const Tensor points = compute::to_tensor(survey_grid(context, time).points());
    sizes.copy_(
        measure(context, sample_state(context, previous, problem.values(), points), !previous));
  });
  context.ranks().broadcast(sizes);
  handoff.amplitudes = compute::to_vector(sizes);
  handoff.size = handoff.amplitudes.back();
  handoff.amplitudes.pop_back();
  return handoff;
}

Tensor held_fields(const RunContext& context, const std::optional<network::Model>& previous,
                   const Tensor& points) {
  const Tensor held = points.clone();
  if (previous) {
    const auto [first, last] = previous->architecture.chart.box[expr::T];
    held[expr::T].clamp_(first, last);
  }
  return sample_state(context, previous, context.problem().values(), held);
}

Handoff hand_off(const RunContext& context, const std::optional<network::Model>& previous,
                 const HandoffPlan& plan) {
  const double time = plan.architecture.chart.box[expr::T].lower;
  Handoff handoff = survey(context, previous, time);
  const Index count = std::max(plan.count, plan.architecture.partition().stride(expr::T));
  const Tensor draws =
      at::empty({2, compute::PointData + std::ssize(handoff.symbols), count}, at::kDouble);
  context.ranks().on_root([&] {
    network::Partition start = plan.architecture.partition().slab(0);
    start.box[expr::T].upper = time;
    const bool has_polynomials = !plan.architecture.degrees.empty();
    const bool has_odds = plan.follows_fields && !has_polynomials && start.count() == 1;
    const Tensor odds =
        has_odds ? odds_of(context, previous, survey_grid(context, time)) : Tensor();
    std::vector<Tensor> drawn;
    for (const Index draw : {0, 1}) {
      for (Index patch = 0; patch < start.count(); ++patch) {
        const loss::DrawnPoints points{
            .box = start.box_of(patch),
            .count = comm::Range{0, count}.piece(patch, start.count()).count,
            .key = plan.key + patch,
            .crowds_faces = has_polynomials,
            .weight = start.share_of_space(patch)};
        drawn.push_back(loss::draw_points(context.device(), points, draw, odds));
      }
    }
    const Tensor points = at::cat(drawn, 1);
    const Tensor rows = at::cat({points, sample_state(context, previous, handoff.symbols,
                                                      points.narrow(0, 0, expr::axis_count))});
    draws.copy_(rows.unflatten(1, {2, count}).transpose(0, 1));
  });
  context.ranks().broadcast(draws);

  handoff.points = draws[0];
  handoff.check_points = draws[1];
  return handoff;
}

}  // namespace tppinn::stage
