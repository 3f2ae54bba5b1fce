#include "tppinn/stage/interfaces.hpp"

#include <algorithm>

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

Index interface_points(const problem::Domain& domain, const network::Architecture& architecture,
                       expr::Axis axis) {
  const auto& degrees = architecture.degrees;
  if (degrees.empty()) return domain.dimensions() <= 1 ? 32 : 128;
  return 3 * std::ranges::count(degrees, 0, [&](auto& degree) { return degree[axis]; }) / 2;
}

}  // namespace tppinn::stage
