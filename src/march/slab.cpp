#include "march/slab.hpp"

#include <ATen/ops/zeros.h>

#include "march/joints.hpp"
#include "tppinn/chebyshev/projection.hpp"
#include "tppinn/network/polynomials.hpp"

namespace tppinn::march {

using chebyshev::Face;
using expr::Symbol;

Slab::Slab(const Setting& setting, const network::Architecture& architecture,
           const Handoff& handoff, Index position, const std::optional<network::Model>& before)
    : setting_(setting),
      architecture_(architecture),
      handoff_(handoff),
      weighing_(setting, handoff, architecture),
      mesh_(setting.placement, architecture.partition().slab(position), setting.domain().periodic,
            architecture.degrees, architecture.chart.amplitudes),
      first_patch_(position * mesh_.partition.count()) {
  add_equations();
  add_start(before);
  for (const expr::Axis axis : setting.domain().space_axes()) {
    for (const bool is_upper : {false, true}) add_conditions({axis, is_upper});
    continuity_.symbols[axis] = continuous(setting.problem(), axis);
  }
  continuity_.size = [this](const Symbol& symbol, Index patch, Index next, expr::Axis axis) {
    return weighing_.jump(symbol, first_patch_ + patch, first_patch_ + next, axis);
  };
}

void Slab::add_equations() {
  const problem::Problem& problem = setting_.problem();
  std::vector<std::size_t> numbers;  // of each real part's equation
  for (std::size_t n = 0; n < problem.equations.size(); ++n)
    numbers.insert(numbers.end(), problem.equations[n].size(), n);
  residuals_.push_back({loss::Term::Pde, problem.residuals(), {}, [=, this](Index n, Index patch) {
                          return weighing_.equation(numbers[n], first_patch_ + patch);
                        }});
}

void Slab::add_start(const std::optional<network::Model>& before) {
  std::vector<expr::Real> state;
  for (const Symbol& symbol : handoff_.symbols)
    state.push_back(setting_.problem().graph->variable(symbol));
  const auto size = [this](Index n, Index patch) {
    return weighing_.symbol(handoff_.symbols[n], first_patch_ + patch);
  };
  residuals_.push_back({loss::Term::Initial, state, Face{expr::T, false}, size, state_of(before)});
}

void Slab::add_conditions(Face face) {
  const auto& conditions = setting_.problem().boundary;
  std::vector<expr::Real> parts;
  std::vector<std::size_t> numbers;
  for (std::size_t n = 0; n < conditions.size(); ++n) {
    if (conditions[n].axis != face.axis || conditions[n].is_upper != face.is_upper) continue;
    parts.insert(parts.end(), conditions[n].equation.begin(), conditions[n].equation.end());
    numbers.resize(parts.size(), n);
  }
  if (parts.empty()) return;
  residuals_.push_back({loss::Term::Boundary, parts, face, [=, this](Index n, Index patch) {
                          return weighing_.condition(numbers[n], first_patch_ + patch);
                        }});
}

chebyshev::Sampler Slab::state_of(const std::optional<network::Model>& model) const {
  return [this, &model](const Tensor& points) {
    return sample_state(setting_, model, handoff_.symbols, points);
  };
}

// The fields' rates are part of the state if the equations are of second order.
Tensor Slab::first_guess(const std::optional<network::Model>& model, bool continues) const {
  std::vector<Symbol> symbols = setting_.problem().values();
  if (continues && (std::ranges::min(setting_.problem().time_orders) > 1 || (model && getenv("EX")))) {
    for (Symbol rate : setting_.problem().values()) {
      rate.order[expr::T] = 1;
      symbols.push_back(rate);
    }
  }
  return chebyshev::continue_state(
      mesh_, [&](const Tensor& points) { return sample_state(setting_, model, symbols, points); });
}

void Slab::store(const Tensor& coefficients, const Tensor& parameters) const {
  network::coefficients(architecture_, parameters)
      .narrow(0, first_patch_ + mesh_.mine.first, mesh_.mine.count)
      .copy_(coefficients.narrow(1, 0, mesh_.size()).unflatten(1, {-1, std::ssize(mesh_.terms)}));
  setting_.ranks().sum(
      architecture_.networks(parameters).narrow(0, first_patch_, mesh_.partition.count()));
}

void Slab::store_by_patch(const Tensor& mine, const Tensor& all) const {
  all.narrow(0, first_patch_ + mesh_.mine.first, mesh_.mine.count).copy_(mine);
  setting_.ranks().sum(all.narrow(0, first_patch_, mesh_.partition.count()));
}

}  // namespace tppinn::march
