// Functions that are known only at the nodes of a grid.
#pragma once

#include <array>
#include <vector>

namespace tppinn::expr {

/// Increasing places along an axis. A period above zero continues them on both sides.
struct Nodes {
  std::vector<double> places{0};
  double period = 0;
};

/// A derivative of the polynomial through the nodes nearest to a target, as weights on their
/// values.
struct Stencil {
  static constexpr int most_nodes = 8;

  /// Takes fewer nodes where they are so uneven that more would magnify errors in the values.
  /// Beyond the ends of an axis with no period, the end's value holds.
  Stencil(const Nodes& nodes, double target, int order);

  std::array<std::size_t, most_nodes> indices{};
  std::array<double, most_nodes> weights{};
};

/// Of three arguments. It is constant in one that has a single node.
struct Table {
  using Orders = std::array<int, 3>;

  std::array<Nodes, 3> axes;
  std::vector<double> values{0};  ///< with the first axis fastest

  [[nodiscard]] double at(const std::array<double, 3>& place, const Orders& orders = {}) const;
};

}  // namespace tppinn::expr
