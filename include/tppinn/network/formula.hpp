// Expressions of the fields, compiled to run on a network's jets.
#pragma once

#include "tppinn/network/jet_layout.hpp"
#include "tppinn/network/model.hpp"

namespace tppinn::network {

using Vector = std::array<double, expr::axis_count>;

/// A tape in the device's memory.
struct Program {
  Tensor instructions;
  int length = 0;
  int registers = 0;
};

/// The expressions may use coordinates, data and fields. Each is multiplied by the square root of
/// its point's weight, so that the squares add up to a weighted mean.
struct Formula {
  /// Fields at site 1 are taken at the point plus `site_shift`.
  Formula(const compute::Device& device, const Chart& chart,
          std::span<const expr::Real> expressions, const Vector& site_shift = {});

  int count;       ///< of expressions
  int point_rows;  ///< that it reads: coordinates, weight and data
  JetLayout layout;
  Program inputs;            ///< points to the jets of the network's inputs
  Program values;            ///< points and output jets to the expressions
  Program values_and_seeds;  ///< the same, then each one's derivative by each output's channels
};

}  // namespace tppinn::network
