#include "tppinn/network/polynomials.hpp"

#include <algorithm>
#include <numbers>

#include "tppinn/problem/grid.hpp"

namespace tppinn::network {

using expr::MultiIndex;

std::vector<MultiIndex> degrees_within(const MultiIndex& highest) {
  std::vector<MultiIndex> degrees;
  if (highest == MultiIndex{}) return degrees;
  for (MultiIndex degree{}; degree[expr::T] <= highest[expr::T];) {
    const auto scaled = [&](expr::Axis axis) { return degree[axis] / (highest[axis] + 0.5); };
    if (std::hypot(scaled(expr::X), scaled(expr::Y), scaled(expr::Z)) <= 1)
      degrees.push_back(degree);
    for (int axis = 0; ++degree[axis] > highest[axis] && axis != expr::T; ++axis) degree[axis] = 0;
  }
  return degrees;
}

std::vector<MultiIndex> degrees_in_ball(const MultiIndex& highest) {
  constexpr double ball_power = 1.5;
  std::vector<MultiIndex> degrees = degrees_within(highest);
  std::erase_if(degrees, [&](const MultiIndex& degree) {
    double norm = 0;
    for (const expr::Axis axis : expr::all_axes)
      norm += std::pow(degree[axis] / (highest[axis] + 0.01), ball_power);
    return norm > 1;
  });
  return degrees;
}

double mean_square_of(const MultiIndex& degree) {
  return std::pow(0.5, std::ranges::count_if(degree, [](int n) { return n > 0; }));
}

MultiIndex highest_of(const std::vector<MultiIndex>& degrees) {
  MultiIndex highest{};
  for (const MultiIndex& degree : degrees) {
    std::ranges::transform(degree, highest, highest.begin(), std::ranges::max);
  }
  return highest;
}

std::vector<compute::Recurrence> recurrences(const Architecture& architecture) {
  const auto axes = architecture.chart.input_axes();
  const auto& degrees = architecture.degrees;
  std::vector<compute::Recurrence> all;
  for (MultiIndex degree : degrees) {
    // The constant has no axis to go down: it is the input after the last, which carries biases.
    const auto axis = std::ranges::find_if(axes, [&](expr::Axis a) { return degree[a] > 0; });
    const auto next_below = [&] {
      if (axis == axes.end() || --degree[*axis] < 0) return -1;
      return static_cast<int>(std::ranges::find(degrees, degree) - degrees.begin());
    };
    all.push_back({static_cast<int>(axis - axes.begin()), next_below(), next_below()});
  }
  return all;
}

Tensor coefficients(const Architecture& architecture, const Tensor& parameters) {
  const Layer last = architecture.layers().back();
  return architecture.networks(parameters)
      .narrow(1, last.offset, last.size())
      .unflatten(1, {last.outputs, -1})
      .narrow(2, 0, std::ssize(architecture.degrees));
}

double size_of_polynomials(const Model& model) {
  const Architecture& architecture = model.architecture;
  const Partition partition = architecture.partition();
  std::vector<double> means;
  std::ranges::transform(architecture.degrees, std::back_inserter(means), mean_square_of);
  std::vector<double> shares(partition.count(), 1);
  for (Index patch = 0; patch < partition.count(); ++patch) {
    for (const expr::Axis axis : expr::all_axes) shares[patch] *= partition.share(patch, axis);
  }
  const Tensor squares = coefficients(architecture, model.parameters.cpu())
                             .mul(compute::to_tensor(architecture.chart.amplitudes).unsqueeze(1))
                             .square()
                             .sum(1);
  return std::sqrt(
      squares.mv(compute::to_tensor(means)).dot(compute::to_tensor(shares)).item<double>());
}

// At the places cos(angle) for evenly spaced angles, the polynomials are orthogonal cosines.
void project(const Architecture& architecture, const Tensor& parameters, const Fields& fields) {
  problem::Grid grid;
  for (const expr::Axis axis : expr::all_axes) {
    const int count = 1 + highest_of(architecture.degrees)[axis];
    for (int n = 0; n < count; ++n) grid.axes[axis].push_back(std::numbers::pi * (n + 0.5) / count);
  }
  const Tensor angles = compute::to_tensor(grid.points());
  std::vector<std::vector<double>> degrees;
  degrees.reserve(architecture.degrees.size());
  for (const MultiIndex& degree : architecture.degrees)
    degrees.emplace_back(degree.begin(), degree.end());
  const Tensor basis = compute::to_tensor(degrees).unsqueeze(2).mul(angles).cos_().prod(1);

  const Partition partition = architecture.partition();
  std::vector<std::vector<double>> ends(2);
  for (Index patch = 0; patch < partition.count(); ++patch) {
    for (const compute::Interval& side : partition.box_of(patch)) {
      ends[0].push_back(side.middle());
      ends[1].push_back(side.length() / 2);
    }
  }
  const Tensor boxes = compute::to_tensor(ends).view({2, -1, expr::axis_count, 1});
  const Tensor points = boxes[0].addcmul(boxes[1], angles.cos()).transpose(0, 1).flatten(1);
  const Tensor values = fields(points)
                            .div(compute::to_tensor(architecture.chart.amplitudes).unsqueeze(1))
                            .unflatten(1, {partition.count(), -1})
                            .transpose(0, 1);

  const Layer last = architecture.layers().back();
  architecture.networks(parameters).narrow(1, last.offset, last.size()).zero_();
  coefficients(architecture, parameters).copy_(values.matmul(basis.t().div(basis.square().sum(1))));
}

}  // namespace tppinn::network
