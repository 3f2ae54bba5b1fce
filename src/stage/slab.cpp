#include "tppinn/stage/slab.hpp"

#include <ATen/ops/zeros.h>

#include "tppinn/chebyshev/projection.hpp"
#include "tppinn/network/polynomials.hpp"
#include "tppinn/stage/interfaces.hpp"

namespace tppinn::stage {

using chebyshev::Face;
using expr::Symbol;

namespace {

/// [symbols, n], at points [axes, n] on one end of the trace's axis.
Tensor interpolate(const Trace& trace, const problem::Domain& domain, bool is_upper,
                   const Tensor& points) {
  std::vector others(expr::all_axes.begin(), expr::all_axes.end());
  std::erase(others, trace.axis);
  expr::Table table;
  for (std::size_t n = 0; const expr::Axis axis : others) {
    table.axes[n++] = {trace.request.grid.axes[axis],
                       domain.periodic[axis] ? domain.box[axis].length() : 0};
  }
  const auto places = compute::to_rows(points);
  std::vector<expr::Column> rows;
  for (const Tensor& values :
       trace.values.select(expr::axis_count - trace.axis, is_upper ? 1 : 0).unbind()) {
    table.values = compute::to_vector(values);
    expr::Column& row = rows.emplace_back();
    for (Index n = 0; n < points.size(1); ++n)
      row.push_back(table.at({places[others[0]][n], places[others[1]][n], places[others[2]][n]}));
  }
  return compute::to_tensor(rows);
}

}  // namespace

network::Architecture batched_architecture(const RunContext& context, const Attempt& attempt,
                                           const Handoff& handoff) {
  network::Architecture architecture = StageDesign(context, attempt).architecture;
  architecture.chart.amplitudes = handoff.amplitudes;
  return architecture;
}

// On a line, terms are cheap, and two more are of use to a field that is even or odd in a patch.
network::Architecture finer_architecture(const RunContext& context,
                                         network::Architecture architecture) {
  const bool is_line = context.domain().dimensions() <= 1;
  expr::MultiIndex highest = network::highest_of(architecture.degrees);
  for (const expr::Axis axis : context.domain().axes())
    highest[axis] += is_line && axis == context.domain().axes().front() ? 2 : 1;
  architecture.degrees =
      is_line ? network::degrees_within(highest) : network::degrees_in_ball(highest);
  return architecture;
}

Slab::Slab(const RunContext& context, const network::Architecture& architecture,
           const Handoff& handoff, Index position, const std::optional<network::Model>& before)
    : context_(context),
      architecture_(architecture),
      handoff_(handoff),
      scaling_(context, handoff, architecture),
      mesh_(context.placement, architecture.partition().slab(position), context.domain().periodic,
            architecture.degrees, architecture.chart.amplitudes),
      first_patch_(position * mesh_.partition.count()) {
  add_equations();
  add_start(before);
  for (const expr::Axis axis : context.domain().space_axes()) {
    for (const bool is_upper : {false, true}) add_conditions({axis, is_upper});
    continuity_.symbols[axis] = continuous(context.problem(), axis);
    const network::Partition& patches = mesh_.partition;
    const double width = patches.box[axis].length() / static_cast<double>(patches.count(axis));
    continuity_.stiffness = std::max(
        continuity_.stiffness,
        context.scales.stiffness(axis, width, handoff.amplitudes, patches.box[expr::T].length()));
  }
  // A field with no time derivative follows the whole domain at once.
  if (std::ranges::min(context.problem().time_orders) == 0) continuity_.stiffness = INFINITY;
  for (const Trace& trace : context.traces) {
    for (const bool is_upper : {false, true}) add_measured(trace, is_upper);
  }
  continuity_.size = [this](const Symbol& symbol, Index patch, Index next, expr::Axis axis) {
    return scaling_.jump(symbol, first_patch_ + patch, first_patch_ + next, axis);
  };
  if (context.problem().fluxes.empty()) return;
  continuity_.factors = [this](const Symbol& symbol, Index patch, Index next, expr::Axis axis) {
    expr::Graph graph;
    const auto [below, above] =
        flux_factors(context_.problem(), symbol,
                     {mesh_.partition.box_of(patch), mesh_.partition.box_of(next)}, axis, graph);
    return std::array{below.constant().value_or(1), above.constant().value_or(1)};
  };
}

void Slab::add_equations() {
  const problem::Problem& problem = context_.problem();
  std::vector<std::size_t> numbers;  // of each real part's equation
  for (std::size_t n = 0; n < problem.equations.size(); ++n)
    numbers.insert(numbers.end(), problem.equations[n].size(), n);
  residuals_.push_back({loss::Term::Pde, problem.residuals(), {}, [=, this](Index n, Index patch) {
                          return scaling_.equation(numbers[n], first_patch_ + patch);
                        }});
}

void Slab::add_start(const std::optional<network::Model>& before) {
  std::vector<expr::Real> state;
  for (const Symbol& symbol : handoff_.symbols)
    state.push_back(context_.problem().graph->variable(symbol));
  const auto size = [this](Index n, Index patch) {
    return scaling_.symbol(handoff_.symbols[n], first_patch_ + patch);
  };
  const auto data = [this, &before](const Tensor& points) {
    return sample_state(context_, before, handoff_.symbols, points);
  };
  residuals_.push_back({loss::Term::Initial, state, Face{expr::T, false}, size, data});
}

void Slab::add_conditions(Face face) {
  const auto& conditions = context_.problem().boundary;
  std::vector<expr::Real> parts;
  std::vector<std::size_t> numbers;
  for (std::size_t n = 0; n < conditions.size(); ++n) {
    if (conditions[n].axis != face.axis || conditions[n].is_upper != face.is_upper) continue;
    parts.insert(parts.end(), conditions[n].equation.begin(), conditions[n].equation.end());
    numbers.resize(parts.size(), n);
  }
  if (parts.empty()) return;
  residuals_.push_back({loss::Term::Boundary, parts, face, [=, this](Index n, Index patch) {
                          return scaling_.condition(numbers[n], first_patch_ + patch);
                        }});
}

void Slab::add_measured(const Trace& trace, bool is_upper) {
  std::vector<expr::Real> measured;
  for (const Symbol& symbol : trace.request.symbols)
    measured.push_back(context_.problem().graph->variable(symbol));
  const auto size = [this, &trace](Index n, Index patch) {
    const Symbol& symbol = trace.request.symbols[n];
    patch += first_patch_;
    return std::min(scaling_.symbol(symbol, patch),
                    scaling_.jump(symbol, patch, patch, trace.axis));
  };
  const auto data = [this, &trace, is_upper](const Tensor& points) {
    return interpolate(trace, context_.domain(), is_upper, points);
  };
  residuals_.push_back({loss::Term::Boundary, measured, Face{trace.axis, is_upper}, size, data});
}

// The fields' rates are part of the state if the equations are of second order.
Tensor Slab::first_guess(const std::optional<network::Model>& model) const {
  std::vector<Symbol> symbols = context_.problem().values();
  if (std::ranges::min(context_.problem().time_orders) > 1) {
    for (Symbol rate : context_.problem().values()) {
      rate.order[expr::T] = 1;
      symbols.push_back(rate);
    }
  }
  return chebyshev::continue_state(
      mesh_, [&](const Tensor& points) { return sample_state(context_, model, symbols, points); });
}

void Slab::store(const Tensor& coefficients, const Tensor& parameters) const {
  network::coefficients(architecture_, parameters)
      .narrow(0, first_patch_ + mesh_.mine.first, mesh_.mine.count)
      .copy_(mesh_.series(coefficients));
  context_.ranks().sum(
      architecture_.networks(parameters).narrow(0, first_patch_, mesh_.partition.count()));
}

void Slab::store_by_patch(const Tensor& mine, const Tensor& all) const {
  all.narrow(0, first_patch_ + mesh_.mine.first, mesh_.mine.count).copy_(mine);
  context_.ranks().sum(all.narrow(0, first_patch_, mesh_.partition.count()));
}

}  // namespace tppinn::stage
