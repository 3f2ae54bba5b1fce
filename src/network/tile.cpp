#include "tppinn/network/tile.hpp"

#include <algorithm>

namespace tppinn::network {
namespace {

using compute::Transpose;

template <class T>
compute::Matrix<T> part_of(const T* parameters, const Layer& layer) {
  return {const_cast<T*>(parameters) + layer.offset, layer.outputs, layer.inputs + 1,
          layer.inputs + 1};
}

Index widest(const std::vector<Layer>& layers) {
  return std::ranges::max(layers, {}, &Layer::outputs).outputs;
}

}  // namespace

void TileShape::make_room_for(const Formula& formula) {
  channels = std::max(channels, formula.layout.channels());
  expressions = std::max(expressions, formula.count);
  point_rows = std::max(point_rows, formula.point_rows);
  registers = std::max({registers, formula.inputs.registers, formula.values.registers,
                        formula.values_and_seeds.registers});
}

Index TileShape::bytes_per_point(const Architecture& architecture, Index size) const {
  const auto layers = architecture.layers();
  Index rows = (2 * widest(layers)) + (expressions * layers.back().outputs);
  for (const Layer& layer : layers) rows += (2 * layer.inputs) + 1;
  return (rows * channels * size) + (Index{8} * (point_rows + registers));
}

template <class T>
Tile<T>::Tile(const compute::Device& device, const Architecture& architecture,
              const TileShape& shape, Index capacity)
    : backend_(&device.backend<T>()),
      layers_(architecture.layers()),
      activation_(architecture.activation) {
  const auto matrix = [&]<class U>(U /*type*/, Index rows, Index columns) {
    memory_.push_back(device.scratch(rows, columns, compute::scalar_type<U>));
    return compute::view<U>(memory_.back());
  };
  const auto jet_matrix = [&](Index rows) { return matrix(T{}, rows, shape.channels * capacity); };
  points_ = matrix(0.0, shape.point_rows, capacity);
  registers_ = matrix(0.0, shape.registers, capacity);
  for (const Layer& layer : layers_) {
    inputs_.push_back(jet_matrix(layer.inputs + 1));
    if (&layer != &layers_.back()) slopes_.push_back(jet_matrix(layer.outputs));
  }
  for (Matrix<T>& scratch : scratch_) scratch = jet_matrix(widest(layers_));
  seeds_ = jet_matrix(shape.expressions * layers_.back().outputs);
}

template <class T>
compute::Matrix<T> Tile<T>::jets(Matrix<T> buffer, Index rows) const {
  return {buffer.data, rows, formula_->layout.channels() * lanes_, buffer.stride};
}

template <class T>
compute::Matrix<double> Tile<T>::begin(const Formula& formula, Index count) {
  formula_ = &formula;
  lanes_ = compute::round_up(count, compute::granule);
  return points_.slice_rows(0, formula.point_rows);
}

template <class T>
void Tile<T>::run(const Program& program, Matrix<T> input, Matrix<T> values, Matrix<T> output) {
  backend_->launch(compute::RunTape<T>{
      .extent = {1, lanes_},
      .program = static_cast<const expr::Instruction*>(program.instructions.data_ptr()),
      .length = program.length,
      .registers = registers_,
      .points = points_.slice_rows(0, formula_->point_rows),
      .input = input,
      .values = values,
      .output = output,
      .channels = formula_->layout.channels()});
}

template <class T>
void Tile<T>::embed() {
  run(formula_->inputs, {}, {}, inputs_.front());
}

template <class T>
void Tile<T>::forward(const T* weights) {
  for (std::size_t n = 0; n < layers_.size(); ++n) {
    const Layer& layer = layers_[n];
    const Matrix<T> sums = jets(scratch_[0], layer.outputs);
    backend_->multiply(Transpose::No, part_of(weights, layer), jets(inputs_[n], layer.inputs + 1),
                       sums);
    if (n == slopes_.size()) return;
    backend_->launch(compute::Activate<T>{.extent = {layer.outputs + 1, lanes_},
                                          .activation = activation_,
                                          .rules = formula_->layout.rules(),
                                          .input = sums,
                                          .value = inputs_[n + 1],
                                          .slope = slopes_[n]});
  }
}

template <class T>
void Tile<T>::evaluate(const T* weights, Matrix<T> values) {
  forward(weights);
  run(formula_->values, jets(scratch_[0], layers_.back().outputs), values, {});
}

template <class T>
void Tile<T>::linearize(const T* weights, Matrix<T> values) {
  forward(weights);
  const Index outputs = layers_.back().outputs;
  run(formula_->values_and_seeds, jets(scratch_[0], outputs), values,
      jets(seeds_, formula_->count * outputs));
}

template <class T>
template <class Use>
void Tile<T>::backward(const T* weights, Matrix<T> adjoint, const Use& use) {
  for (std::size_t n = layers_.size() - 1, turn = 0;; --n, turn = 1 - turn) {
    const Layer& layer = layers_[n];
    use(layer, adjoint, jets(inputs_[n], layer.inputs + 1));
    if (n == 0) return;
    const Matrix<T> below = jets(scratch_[turn], layer.inputs);
    backend_->multiply(Transpose::Yes, part_of(weights, layer).slice_columns(0, layer.inputs),
                       adjoint, below);
    backend_->launch(compute::PullBack<T>{.extent = {layer.inputs, lanes_},
                                          .rules = formula_->layout.rules(),
                                          .adjoint = below,
                                          .slope = slopes_[n - 1]});
    adjoint = below;
  }
}

template <class T>
void Tile<T>::add_gradient(const T* weights, Matrix<T> residuals, const std::array<T, 3>& stencil,
                           double* gradient) {
  const Matrix<T> seed = jets(scratch_[1], layers_.back().outputs);
  backend_->launch(compute::CombineSeeds<T>{.extent = {seed.rows, lanes_},
                                            .adjoint = seed,
                                            .seeds = seeds_,
                                            .residuals = residuals,
                                            .stencil = {stencil[0], stencil[1], stencil[2]},
                                            .equations = formula_->count,
                                            .channels = formula_->layout.channels()});
  backward(weights, seed, [&](const Layer& layer, Matrix<T> adjoint, Matrix<T> input) {
    backend_->add_products(adjoint, input, part_of(gradient, layer));
  });
}

template <class T>
void Tile<T>::write_jacobian(const T* weights, Matrix<T> jacobian) {
  const Index outputs = layers_.back().outputs;
  for (int e = 0; e < formula_->count; ++e) {
    const Matrix<T> columns = jacobian.slice_columns(e * lanes_, lanes_);
    backward(weights, jets(seeds_.slice_rows(e * outputs, outputs), outputs),
             [&](const Layer& layer, Matrix<T> adjoint, Matrix<T> input) {
               backend_->launch(compute::JacobianRows<T>{
                   .extent = {layer.outputs, lanes_},
                   .jacobian = columns.slice_rows(layer.offset, layer.size()),
                   .adjoint = adjoint,
                   .input = input,
                   .channels = formula_->layout.channels()});
             });
  }
}

template class Tile<float>;
template class Tile<double>;

}  // namespace tppinn::network
