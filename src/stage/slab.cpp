#include "tppinn/stage/slab.hpp"

#include <ATen/ops/zeros.h>

#include "tppinn/chebyshev/projection.hpp"
#include "tppinn/network/polynomials.hpp"
#include "tppinn/stage/interfaces.hpp"

namespace tppinn::stage {

using chebyshev::Face;
using expr::Symbol;

network::Architecture batched_architecture(const RunContext& context, const Attempt& attempt,
                                           const Handoff& handoff) {
  network::Architecture architecture = StageDesign(context, attempt).architecture;
  architecture.chart.amplitudes = handoff.amplitudes;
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
  }
  continuity_.size = [this](const Symbol& symbol, Index patch, Index next, expr::Axis axis) {
    return scaling_.jump(symbol, first_patch_ + patch, first_patch_ + next, axis);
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
  residuals_.push_back({loss::Term::Initial, state, Face{expr::T, false}, size, state_of(before)});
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

chebyshev::Sampler Slab::state_of(const std::optional<network::Model>& model) const {
  return [this, &model](const Tensor& points) {
    return sample_state(context_, model, handoff_.symbols, points);
  };
}

// The fields' rates are part of the state if the equations are of second order.
Tensor Slab::first_guess(const std::optional<network::Model>& model, bool continues) const {
  std::vector<Symbol> symbols = context_.problem().values();
  if (continues && std::ranges::min(context_.problem().time_orders) > 1) {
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
      .copy_(coefficients.narrow(1, 0, mesh_.size()).unflatten(1, {-1, std::ssize(mesh_.terms)}));
  context_.ranks().sum(
      architecture_.networks(parameters).narrow(0, first_patch_, mesh_.partition.count()));
}

void Slab::store_by_patch(const Tensor& mine, const Tensor& all) const {
  all.narrow(0, first_patch_ + mesh_.mine.first, mesh_.mine.count).copy_(mine);
  context_.ranks().sum(all.narrow(0, first_patch_, mesh_.partition.count()));
}

}  // namespace tppinn::stage
