// A stage's network, and how it stands for the fields.
#pragma once

#include <array>

#include "tppinn/compute/tensor.hpp"
#include "tppinn/expr/graph.hpp"

namespace tppinn::network {

using compute::Index;
using Box = std::array<compute::Interval, expr::axis_count>;

/// Takes coordinates to the network's inputs and its outputs to fields, so that the network sees
/// numbers of order one in any units.
struct Chart {
  Box box{};                                      ///< an axis of length zero is not an input
  std::array<bool, expr::axis_count> periodic{};  ///< such an axis gives two inputs, cos and sin
  std::vector<double> amplitudes;                 ///< component c is `amplitudes[c] * output[c]`

  /// For x, y and t in turn: the coordinate scaled to [-1, 1], or cos and sin of pi times that.
  [[nodiscard]] std::vector<expr::Real> inputs(expr::Graph& graph) const;
  /// The axis of each input.
  [[nodiscard]] std::vector<expr::Axis> input_axes() const;
};

/// A layer's weights are `[outputs, inputs + 1]`, row-major, with the biases in the last column.
struct Layer {
  Index outputs;
  Index inputs;
  Index offset;  ///< in the parameters

  [[nodiscard]] Index size() const { return outputs * (inputs + 1); }
  /// This layer's part of a vector shaped like the parameters.
  [[nodiscard]] Tensor of(const Tensor& parameters) const {
    return parameters.narrow(0, offset, size()).view({outputs, inputs + 1});
  }
};

struct Architecture {
  Chart chart;
  std::vector<Index> hidden;
  compute::Activation activation = compute::Activation::Tanh;

  /// The hidden layers, then the linear output layer.
  [[nodiscard]] std::vector<Layer> layers() const;
  [[nodiscard]] Index parameter_count() const;
};

struct Model {
  Architecture architecture;
  Tensor parameters;  ///< float64, each layer in turn
};

}  // namespace tppinn::network
