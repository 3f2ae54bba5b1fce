#include "tppinn/expr/table.hpp"

#include <algorithm>
#include <boost/container/static_vector.hpp>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <optional>
#include <span>

namespace tppinn::expr {
namespace {

using Numbers = boost::container::static_vector<std::int64_t, Stencil::most_nodes>;

// The sum of the weights' sizes. It is below 7 on even nodes, at their ends too.
constexpr double most_magnification = 10;
// As a fraction of the cell that is being bridged. The slope between two nodes that are closer is
// mostly their values' rounding.
constexpr double least_spacing = 0.5;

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

/// Nodes are numbered on through the periods on both sides.
std::int64_t wrapped(const Nodes& nodes, std::int64_t number) {
  const std::int64_t count = std::ssize(nodes.places);
  return ((number % count) + count) % count;
}

double place_of(const Nodes& nodes, std::int64_t number) {
  const std::int64_t index = wrapped(nodes, number);
  const std::int64_t turns = (number - index) / std::ssize(nodes.places);
  return nodes.places[index] + (static_cast<double>(turns) * nodes.period);
}

/// The first node in this direction that is at least `spacing` away.
std::optional<std::int64_t> next_node(const Nodes& nodes, std::int64_t from, int direction,
                                      double spacing) {
  for (std::int64_t n = from + direction; nodes.period > 0 || n == wrapped(nodes, n);
       n += direction) {
    if (std::abs(place_of(nodes, n) - place_of(nodes, from)) >= spacing) return n;
  }
  return std::nullopt;
}

std::array<double, Stencil::most_nodes> weights_of(const Nodes& nodes, const Numbers& numbers,
                                                   double target, int order) {
  std::array<double, Stencil::most_nodes> offsets{};
  std::array<double, Stencil::most_nodes> weights{};
  for (std::size_t j = 0; j < numbers.size(); ++j)
    offsets[j] = place_of(nodes, numbers[j]) - target;
  for (std::size_t j = 0; j < numbers.size(); ++j)
    weights[j] = lagrange_weight(std::span(offsets).first(numbers.size()), j, order);
  return weights;
}

/// The nodes for the cell that ends at node `above`. All targets in it share them, and both its
/// ends are among them, so the interpolant is continuous.
Numbers nodes_around(const Nodes& nodes, std::int64_t above) {
  const double lower = place_of(nodes, above - 1);
  const double upper = place_of(nodes, above);
  const double spacing = least_spacing * (upper - lower);
  const std::size_t most = std::min<std::size_t>(Stencil::most_nodes, nodes.places.size());
  Numbers numbers{above - 1, above};
  for (std::size_t round = 0; round < most && numbers.size() < most; ++round) {
    if (const auto left = next_node(nodes, numbers.front(), -1, spacing))
      numbers.insert(numbers.begin(), *left);
    const auto right = next_node(nodes, numbers.back(), 1, spacing);
    if (right && numbers.size() < most) numbers.push_back(*right);
  }

  const double middle = std::midpoint(lower, upper);
  const auto magnification = [&] {
    double sum = 0;
    for (const double weight : weights_of(nodes, numbers, middle, 0)) sum += std::abs(weight);
    return sum;
  };
  while (magnification() > most_magnification) {
    const bool is_left_longer =
        std::ranges::find(numbers, above) - numbers.begin() > std::ssize(numbers) / 2;
    numbers.erase(is_left_longer ? numbers.begin() : numbers.end() - 1);
  }
  return numbers;
}

}  // namespace

Stencil::Stencil(const Nodes& nodes, double target, int order) {
  const std::vector<double>& places = nodes.places;
  target = nodes.period > 0
               ? target - (nodes.period * std::floor((target - places.front()) / nodes.period))
               : std::clamp(target, places.front(), places.back());
  std::int64_t above = std::ranges::lower_bound(places, target) - places.begin();
  if (nodes.period == 0) above = std::max<std::int64_t>(above, 1);

  const Numbers numbers = places.size() == 1 ? Numbers{0} : nodes_around(nodes, above);
  weights = weights_of(nodes, numbers, target, order);
  for (std::size_t j = 0; j < numbers.size(); ++j) indices[j] = wrapped(nodes, numbers[j]);
}

double Table::at(const std::array<double, 3>& place, const Orders& orders) const {
  const auto stencil = [&](int axis) { return Stencil(axes[axis], place[axis], orders[axis]); };
  const std::array stencils{stencil(0), stencil(1), stencil(2)};
  const auto sum_along = [&](int axis, std::size_t outer, const auto& inner) {
    double sum = 0;
    for (int n = 0; n < Stencil::most_nodes; ++n) {
      if (const double weight = stencils[axis].weights[n]; weight != 0)
        sum += weight * inner((outer * axes[axis].places.size()) + stencils[axis].indices[n]);
    }
    return sum;
  };
  return sum_along(2, 0, [&](std::size_t plane) {
    return sum_along(1, plane, [&](std::size_t row) {
      return sum_along(0, row, [&](std::size_t cell) { return values[cell]; });
    });
  });
}

}  // namespace tppinn::expr
