// One worker's pass of a few points through the network, forward and backward. Points stream
// through a tile, so memory does not depend on their number.
#pragma once

#include "tppinn/network/formula.hpp"

namespace tppinn::network {

/// The sizes that a tile's scratch memory must have room for.
struct TileShape {
  int channels = 1;
  int expressions = 1;
  int point_rows = compute::PointData;
  int registers = 0;

  void make_room_for(const Formula& formula);
  /// Bytes for each point, with numbers of `size` bytes.
  [[nodiscard]] Index bytes_per_point(const Architecture& architecture, Index size) const;
};

/// `weights` are the parameters in precision T, on the device.
template <class T>
class Tile {
 public:
  template <class U>
  using Matrix = compute::Matrix<U>;

  Tile(const compute::Device& device, const Architecture& architecture, const TileShape& shape,
       Index capacity);

  /// Starts on `count` points, padded to `lanes()`. Fill the matrix returned, then call `embed`.
  Matrix<double> begin(const Formula& formula, Index count);
  [[nodiscard]] Index lanes() const { return lanes_; }
  void embed();

  /// Writes the expressions to `values`, [expressions, lanes].
  void evaluate(const T* weights, Matrix<T> values);
  /// The same, and prepares for the two calls below, which must have the same weights.
  void linearize(const T* weights, Matrix<T> values);

  /// `gradient += J' a`, with `a = sum_s stencil[s] * residuals[s]`. Each row of `residuals` holds
  /// one expression's lanes after another's.
  void add_gradient(const T* weights, Matrix<T> residuals, const std::array<T, 3>& stencil,
                    double* gradient);
  /// Writes J', [the patch's parameters and then the unknowns, expressions * lanes].
  void write_jacobian(const T* weights, Matrix<T> jacobian);

 private:
  void forward(const T* weights);
  void run(const Program& program, Matrix<T> input, Matrix<T> values, Matrix<T> output);
  /// Calls `use(layer, adjoint of its outputs, its inputs)` for the unknowns, and then from the
  /// last layer to the first.
  template <class Use>
  void backward(const T* weights, Matrix<T> adjoint, const Use& use);
  [[nodiscard]] Matrix<T> jets(Matrix<T> buffer, Index rows) const;
  /// The same, and the rules, for the sites that the formula's own patch computes.
  [[nodiscard]] Matrix<T> own_jets(Matrix<T> buffer, Index rows) const;
  [[nodiscard]] compute::JetRules own_rules() const;
  /// The jet of the constant 1.
  [[nodiscard]] Matrix<T> ones() const { return coordinates_.slice_rows(coordinates_.rows - 1, 1); }

  const compute::Backend<T>* backend_;
  std::vector<Layer> layers_;
  Layer unknowns_;
  Index network_size_;
  Index first_wave_;  // among the inputs
  Index polynomials_;
  Tensor recurrences_;
  Index outputs_;  // the last layer's, then the unknowns
  compute::Activation activation_;
  std::vector<Tensor> memory_;
  Matrix<double> points_, registers_;
  Matrix<T> coordinates_;          // as the chart gives them, and then the constant
  std::vector<Matrix<T>> inputs_;  // of each layer
  std::vector<Matrix<T>> slopes_;  // of each hidden layer's activation
  std::array<Matrix<T>, 2> scratch_;
  Matrix<T> seeds_;
  const Formula* formula_ = nullptr;
  Index lanes_ = 0;
};

}  // namespace tppinn::network
