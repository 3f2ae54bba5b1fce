#include "tppinn/stage/handoff.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/zeros.h>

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

/// Second differences of fields [components, t, z, y, x], summed over spacings that double. Beside
/// a kink that is one over the distance, as a graded mesh would have it.
Tensor roughness_of(const problem::Domain& domain, const Tensor& fields) {
  Tensor sum = at::zeros(fields.sizes(), at::kDouble);
  for (const expr::Axis axis : domain.space_axes()) {
    const Index dimension = fields.dim() - 1 - axis;
    const Index cells = fields.size(dimension);
    for (Index step = 1; 16 * step <= cells; step *= 2) {
      const Tensor bends =
          fields.roll(step, dimension).add_(fields.roll(-step, dimension)).sub_(fields, 2).abs_();
      const Index margin = domain.periodic[axis] ? 0 : step;
      sum.slice(dimension, margin, cells - margin)
          .add_(bends.slice(dimension, margin, cells - margin), std::pow(step, -2));
    }
  }
  return sum.sum(0);
}

/// Half of the points go where the fields are, and where they are steep or rough.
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
  const Tensor samples =
      sample_state(context, previous, symbols, compute::to_tensor(survey.points()))
          .div(compute::to_tensor(sizes).unsqueeze(1))
          .nan_to_num(0, 0, 0)
          .unflatten(1, survey.shape());
  const auto evened = [](const Tensor& all) { return all.div(all.mean()).nan_to_num(0); };
  const Tensor activity = evened(samples.square().sum(0).sqrt());
  // A kink in a wave never smooths out, and a network that strove to fit it would not get on.
  if (!context.is_diffusive) return activity.add(1);
  const Tensor values = samples.slice(0, 0, context.problem().components());
  return activity.add(evened(roughness_of(context.domain(), values))).div(2).add(1);
}

/// Each component's amplitude, each one's offset, and then the size of all together.
Tensor measure(const RunContext& context, const Tensor& values, bool is_first,
               const std::vector<double>& least_sizes) {
  const problem::Scales& scales = context.scales;
  const Index components = values.size(0);
  Tensor found = at::zeros({(2 * components) + 1}, at::kDouble);
  double size = 0;
  for (std::size_t n = 0; const problem::Field& field : context.problem().fields) {
    const Tensor parts = values.narrow(0, field.component, field.width());
    const Tensor moduli = parts.square().sum(0).sqrt_();
    const Tensor departures = parts.sub(parts.mean(1, true)).square_().sum(0).sqrt_();
    const auto rms = [](const Tensor& all) { return all.square().mean().sqrt().item<double>(); };
    const auto peak = moduli.max().item<double>();
    const double expected = scales.amplitudes()[field.component];
    const double least =
        least_sizes.empty() ? scales.driven()[field.component] / 4 : least_sizes[n++];
    const double swing = problem::riding_ratio * std::max(departures.max().item<double>(), least);
    const double amplitude =
        is_first ? expected : std::max({std::min(peak, swing), least, least_amplitude * expected});
    found.narrow(0, field.component, field.width()).fill_(amplitude);

    double own = rms(moduli);
    if (peak > 2 * amplitude) {
      found.narrow(0, components + field.component, field.width()).copy_(parts.mean(1));
      own = std::max(rms(departures), amplitude / (4 * problem::riding_ratio));
    }
    // A field that is still to be driven up from nothing is judged by what it will become.
    size = std::hypot(size, std::max({own, least, peak < amplitude / 2 ? amplitude / 4 : 0}));
  }
  found[-1].fill_(size);
  return found;
}

}  // namespace

Tensor sample_state(const RunContext& context, const std::optional<network::Model>& previous,
                    const std::vector<Symbol>& symbols, const Tensor& points) {
  if (symbols.empty() || points.size(1) == 0)
    return at::empty({std::ssize(symbols), points.size(1)}, at::kDouble);
  const auto& family = context.config.family;
  const bool has_parameters = family && points.size(0) > expr::axis_count;
  if (previous) {
    return network::evaluate(
        context.device(),
        has_parameters ? *previous : previous->member(context.problem().parameters), symbols,
        points);
  }
  const problem::Problem& problem = has_parameters ? family->problem : context.problem();
  std::vector<Symbol> inputs;
  std::ranges::transform(expr::all_axes, std::back_inserter(inputs), Symbol::coordinate);
  for (int n = 0; n < points.size(0) - expr::axis_count; ++n) inputs.push_back(Symbol::unknown(n));
  std::vector<expr::Real> fields;
  fields.reserve(symbols.size());
  for (const Symbol& symbol : symbols) fields.push_back(problem.initial_value(symbol));
  return compute::to_tensor(expr::Tape(inputs, has_parameters ? fields : problem.at_guesses(fields))
                                .evaluate(compute::to_rows(points)));
}

Handoff survey(const RunContext& context, const std::optional<network::Model>& previous,
               double time, const std::vector<double>& least_sizes) {
  const problem::Problem& problem = context.problem();
  Handoff handoff;
  handoff.symbols = problem.state();
  if (!previous)
    std::erase_if(handoff.symbols, [&](const Symbol& s) { return !problem.initial.contains(s); });
  const Tensor sizes = at::empty({(2 * problem.components()) + 1}, at::kDouble);
  context.ranks().on_root([&] {
    const Tensor points = compute::to_tensor(survey_grid(context, time).points());
    sizes.copy_(measure(context, sample_state(context, previous, problem.values(), points),
                        !previous, least_sizes));
  });
  context.ranks().broadcast(sizes);
  handoff.amplitudes = compute::to_vector(sizes.slice(0, 0, problem.components()));
  handoff.offsets = compute::to_vector(sizes.slice(0, problem.components(), -1));
  handoff.size = sizes[-1].item<double>();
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
  Handoff handoff = survey(context, previous, time, plan.least_sizes);
  const Index count = std::max(plan.count, plan.architecture.partition().stride(expr::T));
  const std::vector<compute::Interval>& ranges = plan.architecture.chart.ranges;
  const Tensor rows =
      at::empty({compute::PointData + std::ssize(ranges) + std::ssize(handoff.symbols),
                 (plan.sets + 1) * count},
                at::kDouble);
  context.ranks().on_root([&] {
    network::Partition start = plan.architecture.partition().slab(0);
    start.box[expr::T].upper = time;
    const bool has_polynomials = !plan.architecture.degrees.empty();
    const bool has_odds = plan.follows_fields && !has_polynomials && start.count() == 1;
    const Tensor odds =
        has_odds ? odds_of(context, previous, survey_grid(context, time)) : Tensor();
    std::vector<Tensor> drawn;
    for (Index draw = 0; draw <= plan.sets; ++draw) {
      for (Index patch = 0; patch < start.count(); ++patch) {
        const loss::DrawnPoints points{
            .box = start.box_of(patch),
            .count = comm::Range{0, count}.piece(patch, start.count()).count,
            .key = plan.key + patch,
            .crowds_faces = has_polynomials,
            .weight = start.share_of_space(patch),
            .ranges = ranges};
        drawn.push_back(loss::draw_points(context.device(), points, draw, odds));
      }
    }
    const Tensor points = at::cat(drawn, 1);
    const Tensor places =
        at::cat({points.slice(0, 0, expr::axis_count), points.slice(0, compute::PointData)});
    rows.copy_(at::cat({points, sample_state(context, previous, handoff.symbols, places)}));
  });
  context.ranks().broadcast(rows);

  handoff.points = {rows.slice(1, 0, -count), plan.sets};
  handoff.check_points = {rows.slice(1, -count)};
  return handoff;
}

}  // namespace tppinn::stage
