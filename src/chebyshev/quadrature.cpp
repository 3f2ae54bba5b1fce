#include "tppinn/chebyshev/quadrature.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <ranges>

#include "tppinn/network/polynomials.hpp"

namespace tppinn::chebyshev {

// By Newton's method on Legendre's polynomial.
std::vector<Node> gauss_legendre(unsigned count) {
  constexpr int newton_steps = 5;
  const auto slope = [&](double s) {
    return count * ((s * std::legendre(count, s)) - std::legendre(count - 1, s)) / ((s * s) - 1);
  };
  std::vector<Node> nodes;
  for (unsigned n = 0; n < count; ++n) {
    double s = -std::cos(std::numbers::pi * (n + 0.75) / (count + 0.5));
    for (int step = 0; step < newton_steps; ++step) s -= std::legendre(count, s) / slope(s);
    nodes.push_back({s, 1 / ((1 - (s * s)) * slope(s) * slope(s))});
  }
  return nodes;
}

Tensor Quadrature::points() const {
  const Tensor all = places.unsqueeze(1).repeat({1, times.numel(), 1});
  all[expr::T].copy_(times.unsqueeze(1));
  return all.flatten(1);
}

Quadrature quadrature_for(const Terms& terms, std::vector<expr::Axis> axes) {
  const expr::MultiIndex highest = network::highest_of(terms);
  // A full box of terms would interpolate on as many nodes, and leave no residual to minimise.
  const int spare = std::ranges::count(terms, highest) > 0 ? 2 : 1;
  std::vector<Node> in_time{{0, 1}};
  if (std::erase(axes, expr::T) > 0) in_time = gauss_legendre(highest[expr::T] + spare);

  std::vector<std::vector<Node>> rules;
  std::vector<Index> strides{1};
  for (const expr::Axis axis : axes) {
    rules.push_back(gauss_legendre(highest[axis] + spare));
    strides.push_back(strides.back() * std::ssize(rules.back()));
  }
  // Points that only fill a granule weigh nothing.
  const Index count = strides.back();
  const Index lanes = compute::round_up(count, compute::granule);
  std::vector points(expr::axis_count, std::vector<double>(lanes));
  std::vector<double> weights(lanes);
  for (Index n = 0; n < lanes; ++n) {
    weights[n] = n < count ? 1 : 0;
    for (std::size_t k = 0; k < axes.size(); ++k) {
      const auto [place, weight] = rules[k][n / strides[k] % std::ssize(rules[k])];
      points[axes[k]][n] = place;
      weights[n] *= weight;
    }
  }
  const auto column = [&](double Node::* part) {
    const auto values = in_time | std::views::transform(part);
    return compute::to_tensor(std::vector(values.begin(), values.end()));
  };
  return {compute::to_tensor(points), compute::to_tensor(weights), column(&Node::place),
          column(&Node::weight)};
}

}  // namespace tppinn::chebyshev
