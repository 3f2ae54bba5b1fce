// A stage's networks, and how they stand for the fields.
#pragma once

#include "tppinn/network/partition.hpp"

namespace tppinn::network {

/// Takes coordinates to the network's inputs and its outputs to fields, so that the network sees
/// numbers of order one in any units.
struct Chart {
  /// An optimiser moves all weights about alike, and the waves are many and faint.
  static constexpr double wave_gain = 0.1;

  Box box{};                                      ///< an axis of length zero is not an input
  std::array<bool, expr::axis_count> periodic{};  ///< such an axis gives two inputs, cos and sin
  std::vector<double> amplitudes;                 ///< component c is `amplitudes[c] * output[c]`
  std::vector<double> unknown_scales{};           ///< an unknown is its scale times its parameter
  /// Fourier features: the phase of each is this times the coordinates themselves.
  std::vector<Vector> waves{};
  /// Of the constants that a family of problems varies. They are a point's first rows of data.
  std::vector<compute::Interval> ranges{};

  // The inputs are those of the coordinates, `wave_gain` times cos and sin of each wave, and those
  // of the constants.

  /// For each axis in turn: the coordinate scaled to [-1, 1], or cos and sin of pi times that.
  [[nodiscard]] std::vector<expr::Real> coordinate_inputs(expr::Graph& graph) const;
  /// The axis of each of those.
  [[nodiscard]] std::vector<expr::Axis> input_axes() const;
  /// Each constant, scaled to [-1, 1].
  [[nodiscard]] std::vector<expr::Real> constant_inputs(expr::Graph& graph) const;
  [[nodiscard]] Index input_count() const;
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

/// A network for each patch, all of one shape. The parameters are each patch's layers in turn, and
/// then the unknowns.
struct Architecture {
  Chart chart;
  std::vector<Index> hidden;
  compute::Activation activation = compute::Activation::Tanh;
  Cuts cuts{};  ///< an axis that has cuts is not periodic in the chart
  /// The last layer's first inputs are products of Chebyshev polynomials of these degrees, in the
  /// scaled coordinates. With any, no axis is periodic in the chart.
  std::vector<expr::MultiIndex> degrees{};

  /// With no hidden layer, each patch is a Chebyshev series, and all its other weights are zero.
  [[nodiscard]] bool is_series() const { return hidden.empty(); }
  [[nodiscard]] Partition partition() const { return {chart.box, cuts}; }
  [[nodiscard]] Chart chart_of(Index patch) const;

  /// The hidden layers, then the linear output layer, with offsets within one network.
  [[nodiscard]] std::vector<Layer> layers() const;
  [[nodiscard]] Index network_size() const;
  /// The unknowns are a layer with no inputs: biases alone.
  [[nodiscard]] Layer unknowns() const;
  [[nodiscard]] Index parameter_count() const;
  /// The networks' part of a vector shaped like the parameters, as [patches, network_size].
  [[nodiscard]] Tensor networks(const Tensor& parameters) const;
};

struct Model {
  Architecture architecture;
  Tensor parameters;  ///< float64

  [[nodiscard]] std::vector<double> unknown_values() const;
  /// The patches between two neighbouring edges in time, as a model of their own.
  [[nodiscard]] Model slab(Index position) const;
  /// A family's model at some values of its constants, which go into the first layer's biases.
  /// Any other model stays as it is.
  [[nodiscard]] Model member(const std::vector<double>& constants) const;
};

}  // namespace tppinn::network
