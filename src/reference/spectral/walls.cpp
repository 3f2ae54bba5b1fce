#include "reference/spectral/walls.hpp"

#include <algorithm>

#include "tppinn/expr/calculus.hpp"

namespace tppinn::reference {
namespace {

using expr::Real;

/// Of a condition that sets one component, or its slope across the wall, to zero. Else 0.
int parity_of(Real condition, expr::Axis axis) {
  const auto fields = expr::fields_in({&condition, 1});
  const Real on_zero = substitute(condition, [&](const expr::Symbol& symbol) {
    return symbol.is_field() ? std::optional(condition.graph->constant(0)) : std::nullopt;
  });
  if (fields.size() != 1 || !on_zero.is(0)) return 0;
  expr::MultiIndex across{};
  across[axis] = 1;
  if (fields.front().order == across) return 1;
  return fields.front().order == expr::MultiIndex{} ? -1 : 0;
}

int parity_of(const problem::Problem& problem, expr::Axis axis, bool is_upper) {
  std::vector<int> parities;
  for (const problem::BoundaryCondition& condition : problem.boundary) {
    if (condition.axis != axis || condition.is_upper != is_upper) continue;
    for (const Real part : condition.equation) parities.push_back(parity_of(part, axis));
  }
  const bool are_alike = std::ssize(parities) == problem.components() &&
                         std::ranges::min(parities) == std::ranges::max(parities);
  return are_alike ? parities.front() : 0;
}

/// Which of the box's points the one at `index` is an image of, and with what sign. The box has
/// `intervals`, so that is the index of its upper wall.
std::pair<Index, int> source_of(Index index, Index intervals, Parity parity) {
  const Index copy = index / intervals;
  const Index source = copy % 2 == 0 ? index % intervals : intervals - (index % intervals);
  if ((source == 0 && parity.lower < 0) || (source == intervals && parity.upper < 0))
    return {source, 0};
  return {source, std::array{1, parity.upper, parity.upper * parity.lower, parity.lower}.at(copy)};
}

}  // namespace

Index Parity::copies() const {
  if (lower == 0) return 1;
  return lower == upper ? 2 : 4;
}

Parity parity_of(const problem::Problem& problem, expr::Axis axis) {
  const Parity parity{parity_of(problem, axis, false), parity_of(problem, axis, true)};
  return parity.lower * parity.upper == 0 ? Parity{} : parity;
}

Images::Images(const problem::Domain& box, Points points, const Parities& parities)
    : domain_(box), points_(points) {
  if (std::ranges::all_of(parities, [](const Parity& parity) { return parity.copies() == 1; }))
    return;
  std::vector<double> sources{0};
  std::vector<double> signs{1};
  for (const expr::Axis axis : box.space_axes()) {
    const Index copies = parities[axis].copies();
    domain_.box[axis].upper += static_cast<double>(copies - 1) * box.box[axis].length();
    points_[axis] *= copies;
    // Each further index along this axis repeats the grid of the axes before it.
    const Index stride = std::ssize(sources);
    const std::vector<double> inner_sources = std::exchange(sources, {});
    const std::vector<double> inner_signs = std::exchange(signs, {});
    for (Index index = 0; index < points_[axis]; ++index) {
      const auto [source, sign] = source_of(index, points[axis], parities[axis]);
      for (Index inner = 0; inner < stride; ++inner) {
        sources.push_back(inner_sources[inner] + static_cast<double>(source * stride));
        signs.push_back(inner_signs[inner] * sign);
      }
    }
  }
  sources_ = compute::to_tensor(sources).to(at::kLong);
  signs_ = compute::to_tensor(signs);
}

Tensor Images::of_field(const Tensor& values) const {
  return signs_.defined() ? of_coefficient(values).mul(signs_) : values;
}

Tensor Images::of_coefficient(const Tensor& values) const {
  return sources_.defined() ? values.gather(1, sources_.expand_as(values)) : values;
}

}  // namespace tppinn::reference
