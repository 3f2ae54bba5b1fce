#include "tppinn/expr/table.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>

namespace tppinn::expr {
namespace {

// The sum of the weights' sizes. It is below 7 on even nodes, at their ends too.
constexpr double most_magnification = 20;

/// The weight of `offsets[j]` in derivative `order`, at 0, of the polynomial through them.
double lagrange_weight(std::span<const double> offsets, std::size_t j, int order) {
  if (order >= std::ssize(offsets)) return 0;
  std::array<double, Stencil::most_nodes> derivatives{1};
  double denominator = 1;
  for (std::size_t m = 0; m < offsets.size(); ++m) {
    if (m == j) continue;
    for (int n = order; n >= 0; --n) {
      derivatives[n] = (n > 0 ? n * derivatives[n - 1] : 0) - (offsets[m] * derivatives[n]);
    }
    denominator *= offsets[j] - offsets[m];
  }
  return derivatives[order] / denominator;
}

}  // namespace

Stencil::Stencil(const Nodes& nodes, double target, int order) {
  const std::vector<double>& places = nodes.places;
  const std::int64_t count = std::ssize(places);
  target = nodes.period > 0
               ? target - (nodes.period * std::floor((target - places.front()) / nodes.period))
               : std::clamp(target, places.front(), places.back());
  const std::int64_t above = std::ranges::lower_bound(places, target) - places.begin();

  for (std::int64_t size = std::min<std::int64_t>(most_nodes, count);; size -= 2) {
    std::int64_t first = above - (size / 2);
    if (nodes.period == 0) first = std::clamp<std::int64_t>(first, 0, count - size);
    std::array<double, most_nodes> storage{};
    const std::span offsets = std::span(storage).first(size);
    for (std::int64_t j = 0; j < size; ++j) {
      const std::int64_t turns = ((first + j + count) / count) - 1;
      indices[j] = first + j - (turns * count);
      offsets[j] = places[indices[j]] + (static_cast<double>(turns) * nodes.period) - target;
    }
    double magnification = 0;
    for (std::int64_t j = 0; j < size; ++j) {
      magnification += std::abs(lagrange_weight(offsets, j, 0));
    }
    if (magnification > most_magnification && size > 3) continue;
    for (std::int64_t j = 0; j < size; ++j) weights[j] = lagrange_weight(offsets, j, order);
    return;
  }
}

double Table::at(double at_x, double at_y, int order_x, int order_y) const {
  const Stencil along_x(x, at_x, order_x);
  const Stencil along_y(y, at_y, order_y);
  double sum = 0;
  for (int j = 0; j < Stencil::most_nodes; ++j) {
    const double* row = &values[along_y.indices[j] * x.places.size()];
    for (int i = 0; i < Stencil::most_nodes && along_y.weights[j] != 0; ++i) {
      sum += along_y.weights[j] * along_x.weights[i] * row[along_x.indices[i]];
    }
  }
  return sum;
}

}  // namespace tppinn::expr
