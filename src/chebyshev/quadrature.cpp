#include "tppinn/chebyshev/quadrature.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <ranges>

#include "tppinn/network/polynomials.hpp"

namespace tppinn::chebyshev {
namespace {

using std::numbers::pi;

// A check's places, for each term in space.
constexpr double check_oversampling = 1.5;

struct Node {
  double place;
  double weight;
};

/// By Newton's method on Legendre's polynomial.
std::vector<Node> gauss_legendre(unsigned count) {
  constexpr int newton_steps = 5;
  const auto slope = [&](double s) {
    return count * ((s * std::legendre(count, s)) - std::legendre(count - 1, s)) / ((s * s) - 1);
  };
  std::vector<Node> nodes;
  for (unsigned n = 0; n < count; ++n) {
    double s = -std::cos(pi * (n + 0.75) / (count + 0.5));
    for (int step = 0; step < newton_steps; ++step) s -= std::legendre(count, s) / slope(s);
    nodes.push_back({s, 1 / ((1 - (s * s)) * slope(s) * slope(s))});
  }
  return nodes;
}

Node halton(Index n, std::size_t dimension) {
  constexpr std::array<Index, 3> bases{2, 3, 5};
  double unit = 0;
  for (double digit = 1; n > 0; n /= bases[dimension]) {
    digit /= static_cast<double>(bases[dimension]);
    unit += digit * static_cast<double>(n % bases[dimension]);
  }
  return {-std::cos(pi * unit), std::sin(pi * unit)};
}

/// `node(n, k)` is point n along the kth of the axes. Points that only fill a granule weigh
/// nothing.
template <class Nodes>
Quadrature assemble(Index count, const std::vector<expr::Axis>& axes, const Nodes& node) {
  const Index lanes = compute::round_up(count, compute::granule);
  std::vector points(expr::axis_count, std::vector<double>(lanes));
  std::vector<double> weights(lanes);
  for (Index n = 0; n < lanes; ++n) {
    weights[n] = n < count ? 1 : 0;
    for (std::size_t k = 0; k < axes.size(); ++k) {
      const auto [place, weight] = node(n % count, k);
      points[axes[k]][n] = place;
      weights[n] *= weight;
    }
  }
  const Tensor relative = compute::to_tensor(weights);
  return {compute::to_tensor(points), relative.div(relative.sum()), {}, {}};
}

}  // namespace

Tensor Quadrature::points() const {
  const Tensor all = places.unsqueeze(1).repeat({1, times.numel(), 1});
  all[expr::T].copy_(times.unsqueeze(1));
  return all.flatten(1);
}

Quadrature quadrature_for(const Terms& terms, std::vector<expr::Axis> axes, Purpose purpose) {
  const expr::MultiIndex highest = network::highest_of(terms);
  // A full box of terms would interpolate on as many nodes, and leave no residual to minimise.
  const int spare =
      (std::ranges::count(terms, highest) > 0 ? 2 : 1) + (purpose == Purpose::Check ? 1 : 0);
  std::vector<Node> in_time{{0, 1}};
  if (std::erase(axes, expr::T) > 0) in_time = gauss_legendre(highest[expr::T] + spare);

  std::vector<std::vector<Node>> rules;
  std::vector<Index> strides{1};
  for (const expr::Axis axis : axes) {
    rules.push_back(gauss_legendre(highest[axis] + spare));
    strides.push_back(strides.back() * std::ssize(rules.back()));
  }
  const auto tensor_node = [&](Index n, std::size_t k) {
    return rules[k][n / strides[k] % std::ssize(rules[k])];
  };
  const auto in_space = static_cast<double>(terms_on(terms, Face{expr::T, false}).size());
  const Index scattered =
      compute::round_up(std::llround(check_oversampling * in_space), compute::granule);
  Quadrature rule =
      purpose == Purpose::Fit
          ? assemble(strides.back(), axes, tensor_node)
          : assemble(scattered, axes, [](Index n, std::size_t k) { return halton(n + 1, k); });
  const auto column = [&](double Node::* part) {
    const auto values = in_time | std::views::transform(part);
    return compute::to_tensor(std::vector(values.begin(), values.end()));
  };
  rule.times = column(&Node::place);
  rule.time_weights = column(&Node::weight);
  return rule;
}

}  // namespace tppinn::chebyshev
