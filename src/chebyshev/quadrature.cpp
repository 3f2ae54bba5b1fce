#include "tppinn/chebyshev/quadrature.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "tppinn/network/polynomials.hpp"

namespace tppinn::chebyshev {
namespace {

using std::numbers::pi;

// Points for each term. With fewer, a fit at scattered points follows them, and errs between them.
constexpr double fit_oversampling = 2.5;
constexpr double check_oversampling = 1.5;
// A tensor rule is exact for the terms' products, which is worth a few more points.
constexpr double most_tensor_oversampling = 3.5;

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
  constexpr std::array<Index, 4> bases{2, 3, 5, 7};
  double unit = 0;
  for (double digit = 1; n > 0; n /= bases[dimension]) {
    digit /= static_cast<double>(bases[dimension]);
    unit += digit * static_cast<double>(n % bases[dimension]);
  }
  return {-std::cos(pi * unit), std::sin(pi * unit)};
}

/// `node(n, k)` is point n along the kth of the axes. Points that only fill a granule weigh nothing.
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
  return {compute::to_tensor(points), relative.div(relative.sum())};
}

}  // namespace

Quadrature quadrature_for(const Terms& terms, const std::vector<expr::Axis>& axes,
                          Purpose purpose) {
  const expr::MultiIndex highest = network::highest_of(terms);
  // A full box of terms would interpolate on as many nodes, and leave no residual to minimise.
  const int spare = std::ranges::count(terms, highest) > 0 ? 2 : 1;
  std::vector<std::vector<Node>> rules;
  std::vector<Index> strides{1};
  for (const expr::Axis axis : axes) {
    rules.push_back(gauss_legendre(highest[axis] + spare));
    strides.push_back(strides.back() * std::ssize(rules.back()));
  }
  const auto size = static_cast<double>(terms.size());
  const bool is_fit = purpose == Purpose::Fit;
  if (is_fit && static_cast<double>(strides.back()) <= most_tensor_oversampling * size) {
    return assemble(strides.back(), axes, [&](Index n, std::size_t k) {
      return rules[k][n / strides[k] % std::ssize(rules[k])];
    });
  }
  const auto scattered = [&](double oversampling) {
    return compute::round_up(std::llround(oversampling * size), compute::granule);
  };
  const Index first = 1 + (is_fit ? 0 : scattered(fit_oversampling));
  return assemble(scattered(is_fit ? fit_oversampling : check_oversampling), axes,
                  [&](Index n, std::size_t k) { return halton(first + n, k); });
}

}  // namespace tppinn::chebyshev
