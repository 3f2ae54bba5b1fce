#include "march/table_ranges.hpp"

#include <fmt/format.h>

#include "problem/box.hpp"
#include "tppinn/network/evaluate.hpp"
#include "tppinn/problem/grid.hpp"

namespace tppinn::march {
namespace {

using compute::Index;
using expr::Real;

constexpr Index probes = 1 << 14;

std::string overreach_in(const stage::RunContext& context, const network::Model& model,
                         const problem::Box& box, std::vector<Real> expressions,
                         const problem::Problem& problem) {
  expressions = splines_in(expressions);
  std::erase_if(expressions, [](Real node) { return !node.is_trained(); });
  if (expressions.empty()) return "";
  std::vector<expr::Column> points = problem::Grid::cell_middles(box, probes).points();
  for (const double value : problem.parameters) points.emplace_back(points.front().size(), value);
  return table_overreach(context.device(), model, expressions, compute::to_tensor(points),
                         context.config.training.tolerance);
}

std::string overreach_of(const stage::RunContext& context, const network::Model& model,
                         const problem::Problem& problem) {
  const problem::Box& box = model.architecture.chart.box;
  std::vector<Real> inside = problem.residuals();
  for (const problem::Observable& observable : problem.observables)
    inside.insert(inside.end(), {observable.density.re, observable.density.im});
  for (const problem::Observations& observed : problem.observations)
    inside.push_back(observed.quantity);
  std::vector<std::pair<problem::Box, std::vector<Real>>> parts{{box, inside}};
  for (const auto& [axis, is_upper, equation] : problem.boundary)
    parts.emplace_back(problem::face_of({.box = box, .breaks = {}}, axis, is_upper), equation);
  auto& [start, initial] = parts.emplace_back(box, std::vector<Real>());
  start[expr::T].upper = start[expr::T].lower;
  for (const auto& entry : problem.initial) initial.push_back(entry.second);

  for (const auto& [part, expressions] : parts) {
    if (std::string fault = overreach_in(context, model, part, expressions, problem);
        !fault.empty())
      return fault;
  }
  return "";
}

}  // namespace

std::string table_overreach(const compute::Device& device, const network::Model& model,
                            std::span<const Real> expressions, const Tensor& points,
                            std::optional<double> tolerance) {
  for (const Real node : points.numel() > 0 ? splines_in(expressions) : std::vector<Real>()) {
    const Tensor places = network::evaluate(device, model, node.operands(), points);
    const expr::Spline& spline = *node.lookup().spline;
    for (int n = 0; n < std::ssize(spline.names().arguments); ++n) {
      const double slack =
          node.operands()[n].is_trained() ? 10 * tolerance.value_or(1e-3) : problem::same_place;
      std::string fault = spline.overreach(
          n, {places[n].min().item<double>(), places[n].max().item<double>()}, slack);
      if (!fault.empty()) return fault;
    }
  }
  return "";
}

void require_table_ranges(const stage::RunContext& context, const network::Model& model) {
  const auto& family = context.config.family;
  context.ranks().on_root([&] {
    for (const problem::Problem& problem :
         family ? std::span(family->members) : std::span(&context.problem(), 1)) {
      if (const std::string fault = overreach_of(context, model, problem); !fault.empty()) {
        throw std::runtime_error(
            fmt::format("by t = {:.6g}, {}", model.architecture.chart.box[expr::T].upper, fault));
      }
    }
  });
}

}  // namespace tppinn::march
