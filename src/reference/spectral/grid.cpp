#include "reference/spectral/grid.hpp"

#include <algorithm>
#include <bit>

#include "tppinn/reference/spectral.hpp"

namespace tppinn::reference {

void require_space(const problem::Domain& domain) {
  if (domain.dimensions() == 0) throw NotApplicable("there is no space coordinate");
}

Points grid_points(const problem::Domain& domain, Index points) {
  constexpr Index most_aspect = 4;
  const int sizes_in_a_doubling = domain.dimensions() == 3 ? 2 : 1;
  Points all{1, 1, 1};
  for (const expr::Axis axis : domain.space_axes()) {
    const double aspect = std::clamp<double>(
        domain.box[axis].length() / domain.box[expr::X].length(), 1.0 / most_aspect, most_aspect);
    all[axis] = points / most_aspect;
    for (auto n = std::lround(sizes_in_a_doubling * std::log2(most_aspect * aspect)); n > 0; --n)
      all[axis] = finer(domain, all[axis]);
  }
  return all;
}

Index finer(const problem::Domain& domain, Index points) {
  if (domain.dimensions() < 3) return 2 * points;
  return std::has_single_bit(static_cast<std::uint64_t>(points)) ? points / 2 * 3 : points / 3 * 4;
}

}  // namespace tppinn::reference
