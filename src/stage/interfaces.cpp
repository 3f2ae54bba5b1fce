#include "tppinn/stage/interfaces.hpp"

#include <algorithm>

#include "tppinn/expr/calculus.hpp"

namespace tppinn::stage {

std::optional<Index> next_patch(const problem::Domain& domain, const network::Partition& partition,
                                Index patch, expr::Axis axis) {
  const Index count = partition.count(axis);
  if (partition.position(patch, axis) + 1 < count) return patch + partition.stride(axis);
  if (!domain.periodic[axis] || count == 1) return std::nullopt;
  return patch - (partition.stride(axis) * (count - 1));
}

std::vector<expr::Symbol> continuous(const problem::Problem& problem, expr::Axis axis) {
  if (axis == expr::T) return problem.state();
  std::vector<expr::Symbol> symbols;
  for (expr::Symbol symbol : problem.values()) {
    const int order = std::max(1, problem.order(problem.field_of(symbol.index), axis));
    for (; symbol.order[axis] < order; ++symbol.order[axis]) symbols.push_back(symbol);
  }
  return symbols;
}

std::array<expr::Real, 2> flux_factors(const problem::Problem& problem, const expr::Symbol& symbol,
                                       const std::array<network::Box, 2>& sides, expr::Axis axis,
                                       expr::Graph& graph) {
  constexpr double least_jump = 1e-9;
  const std::array ones{graph.constant(1), graph.constant(1)};
  const auto flux = std::ranges::find_if(problem.fluxes, [&](const problem::Flux& each) {
    return each.axis == axis && each.symbol == symbol;
  });
  if (flux == problem.fluxes.end()) return ones;

  const auto on_side = [&](bool is_above, bool at_guesses) {
    const network::Box& box = sides[is_above ? 1 : 0];
    const double face = is_above ? box[axis].lower : box[axis].upper;
    const auto replacement = [&](const expr::Symbol& each) {
      if (each.kind == expr::Symbol::Kind::Unknown)
        return at_guesses ? graph.constant(problem.unknowns[each.index].guess)
                          : graph.variable(each);
      return graph.constant(each.index == axis
                                ? problem::beside(problem.domain.box[axis], face, is_above)
                                : box[each.index].middle());
    };
    return expr::substitute({&flux->coefficient, 1}, graph, replacement).front();
  };
  const double below = on_side(false, true).constant().value_or(0);
  const double above = on_side(true, true).constant().value_or(0);
  const double mean = (std::abs(below) + std::abs(above)) / 2;
  const std::array factors{(1 / mean) * on_side(false, false), (1 / mean) * on_side(true, false)};
  const bool may_jump = factors[0].is_trained() || factors[1].is_trained() ||
                        std::abs(below - above) > least_jump * mean;
  return mean > 0 && may_jump ? factors : ones;
}

Index interface_points(const problem::Domain& domain, const network::Architecture& architecture,
                       expr::Axis axis) {
  const auto& degrees = architecture.degrees;
  if (degrees.empty()) return domain.dimensions() <= 1 ? 32 : 128;
  return 3 * std::ranges::count(degrees, 0, [&](auto& degree) { return degree[axis]; }) / 2;
}

}  // namespace tppinn::stage
