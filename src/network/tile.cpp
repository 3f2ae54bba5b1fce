#include "tppinn/network/tile.hpp"

#include <algorithm>

#include "tppinn/network/polynomials.hpp"

namespace tppinn::network {
namespace {

using compute::Transpose;

template <class T>
compute::Matrix<T> part_of(const T* parameters, const Layer& layer) {
  return {const_cast<T*>(parameters) + layer.offset, layer.outputs, layer.inputs + 1,
          layer.inputs + 1};
}

Index outputs_of(const Architecture& architecture) {
  return std::ssize(architecture.chart.amplitudes) + architecture.unknowns().outputs;
}

Index widest(const Architecture& architecture) {
  return std::accumulate(architecture.hidden.begin(), architecture.hidden.end(),
                         outputs_of(architecture), std::ranges::max);
}

}  // namespace

void TileShape::make_room_for(const Formula& formula) {
  channels = std::max(channels, formula.layout.channels());
  expressions = std::max(expressions, formula.count);
  point_rows = std::max(point_rows, formula.point_rows);
  registers = std::max({registers, formula.inputs.registers(), formula.after_waves.registers(),
                        formula.values.registers(), formula.values_and_seeds.registers()});
}

Index TileShape::bytes_per_point(const Architecture& architecture, Index size) const {
  Index rows = (2 * widest(architecture)) + (expressions * outputs_of(architecture));
  for (const Layer& layer : architecture.layers()) rows += (2 * layer.inputs) + 1;
  return (rows * channels * size) + (Index{8} * (point_rows + registers));
}

template <class T>
Tile<T>::Tile(const compute::Device& device, const Architecture& architecture,
              const TileShape& shape, Index capacity)
    : backend_(&device.backend<T>()),
      layers_(architecture.layers()),
      unknowns_(architecture.unknowns()),
      network_size_(architecture.network_size()),
      first_wave_(std::ssize(architecture.chart.input_axes())),
      polynomials_(std::ssize(architecture.degrees)),
      recurrences_(device.upload(recurrences(architecture))),
      outputs_(outputs_of(architecture)),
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
  coordinates_ = inputs_.front();
  // A series alone has weights for the coordinates too. Fed with zeros, they stay zero.
  if (architecture.is_series()) {
    memory_.back().zero_();
    coordinates_ = jet_matrix(layers_.front().inputs + 1 - polynomials_);
  }
  for (Matrix<T>& scratch : scratch_) scratch = jet_matrix(widest(architecture));
  seeds_ = jet_matrix(shape.expressions * outputs_);
}

template <class T>
compute::Matrix<T> Tile<T>::jets(Matrix<T> buffer, Index rows) const {
  return {buffer.data, rows, formula_->layout.channels() * lanes_, buffer.stride};
}

template <class T>
compute::JetRules Tile<T>::own_rules() const {
  compute::JetRules rules = formula_->layout.rules();
  if (formula_->spans_patches()) rules.sites = 1;
  return rules;
}

template <class T>
compute::Matrix<T> Tile<T>::own_jets(Matrix<T> buffer, Index rows) const {
  const compute::JetRules rules = own_rules();
  return {buffer.data, rows, lanes_ * rules.sites * rules.channels, buffer.stride};
}

template <class T>
compute::Matrix<double> Tile<T>::begin(const Formula& formula, Index count) {
  formula_ = &formula;
  lanes_ = compute::round_up(count, compute::granule);
  return points_.slice_rows(0, formula.point_rows);
}

template <class T>
void Tile<T>::run(const Program& program, Matrix<T> input, Matrix<T> values, Matrix<T> output) {
  backend_->launch(compute::RunTape<T>{.extent = {1, lanes_},
                                       .program = program.instructions(),
                                       .length = program.length(),
                                       .registers = registers_,
                                       .points = points_.slice_rows(0, formula_->point_rows),
                                       .input = input,
                                       .values = values,
                                       .output = output,
                                       .channels = formula_->layout.channels()});
}

template <class T>
void Tile<T>::embed() {
  const Index waves = formula_->waves.defined() ? formula_->waves.size(0) : 0;
  run(formula_->inputs, {}, {},
      waves == 0 ? coordinates_ : coordinates_.slice_rows(0, first_wave_));
  if (waves > 0) {
    const Index after = first_wave_ + (2 * waves);
    backend_->launch(
        compute::PlaneWaves<T>{.extent = {waves, lanes_},
                               .waves = compute::view<double>(formula_->waves),
                               .points = points_.slice_rows(0, formula_->point_rows),
                               .output = coordinates_.slice_rows(first_wave_, 2 * waves),
                               .channels = formula_->layout.channels()});
    run(formula_->after_waves, {}, {}, coordinates_.slice_rows(after, coordinates_.rows - after));
  }
  if (polynomials_ == 0) return;
  backend_->launch(compute::Polynomials<T>{
      .extent = {formula_->layout.sites(), lanes_},
      .rules = formula_->layout.rules(),
      .recurrences = static_cast<const compute::Recurrence*>(recurrences_.data_ptr()),
      .input = coordinates_,
      .value = inputs_.back().slice_rows(0, polynomials_)});
}

template <class T>
void Tile<T>::forward(const T* weights) {
  const std::array patches{formula_->sites.patch, formula_->sites.other};
  const Index columns = own_jets({}, 0).columns;
  for (std::size_t n = 0; n < layers_.size(); ++n) {
    const Layer& layer = layers_[n];
    const Matrix<T> sums = jets(scratch_[0], layer.outputs);
    for (Index site = 0; site * columns < sums.columns; ++site) {
      backend_->multiply(Transpose::No, part_of(weights + (patches[site] * network_size_), layer),
                         jets(inputs_[n], layer.inputs + 1).slice_columns(site * columns, columns),
                         sums.slice_columns(site * columns, columns));
    }
    if (n == slopes_.size()) break;
    backend_->launch(compute::Activate<T>{
        .extent = {layer.outputs + 1, lanes_},
        .activation = activation_,
        .rules = formula_->layout.rules(),
        .input = sums,
        .value =
            inputs_[n + 1].slice_rows(layers_[n + 1].inputs - layer.outputs, layer.outputs + 1),
        .slope = slopes_[n]});
  }
  if (unknowns_.outputs == 0) return;
  backend_->multiply(
      Transpose::No, part_of(weights, unknowns_), jets(ones(), 1),
      jets(scratch_[0], outputs_).slice_rows(layers_.back().outputs, unknowns_.outputs));
}

template <class T>
void Tile<T>::evaluate(const T* weights, Matrix<T> values) {
  forward(weights);
  run(formula_->values, jets(scratch_[0], outputs_), values, {});
}

template <class T>
void Tile<T>::linearize(const T* weights, Matrix<T> values) {
  forward(weights);
  run(formula_->values_and_seeds, jets(scratch_[0], outputs_), values,
      jets(seeds_, formula_->count * outputs_));
}

template <class T>
template <class Use>
void Tile<T>::backward(const T* weights, Matrix<T> adjoint, const Use& use) {
  adjoint.rows = layers_.back().outputs;
  if (unknowns_.outputs > 0) {
    use(unknowns_, adjoint.slice_rows(adjoint.rows, unknowns_.outputs), own_jets(ones(), 1));
  }
  weights += formula_->sites.patch * network_size_;
  for (std::size_t n = layers_.size() - 1, turn = 0;; --n, turn = 1 - turn) {
    const Layer& layer = layers_[n];
    use(layer, adjoint, own_jets(inputs_[n], layer.inputs + 1));
    if (n == 0) return;
    const Index neurons = layers_[n - 1].outputs;
    const Matrix<T> below = own_jets(scratch_[turn], neurons);
    backend_->multiply(Transpose::Yes,
                       part_of(weights, layer).slice_columns(layer.inputs - neurons, neurons),
                       adjoint, below);
    backend_->launch(
        compute::PullBack<T>{.extent = {neurons, lanes_},
                             .activation = activation_,
                             .rules = own_rules(),
                             .adjoint = below,
                             .value = inputs_[n].slice_rows(layer.inputs - neurons, neurons),
                             .slope = slopes_[n - 1]});
    adjoint = below;
  }
}

template <class T>
void Tile<T>::add_gradient(const T* weights, Matrix<T> residuals, const std::array<T, 3>& stencil,
                           double* gradient) {
  const Matrix<T> seed = own_jets(scratch_[1], outputs_);
  backend_->launch(compute::CombineSeeds<T>{.extent = {seed.rows, lanes_},
                                            .adjoint = seed,
                                            .seeds = seeds_,
                                            .residuals = residuals,
                                            .stencil = {stencil[0], stencil[1], stencil[2]},
                                            .equations = formula_->count,
                                            .channels = static_cast<int>(seed.columns / lanes_)});
  backward(weights, seed, [&](const Layer& layer, Matrix<T> adjoint, Matrix<T> input) {
    const Index network = &layer == &unknowns_ ? 0 : formula_->sites.patch * network_size_;
    backend_->add_products(adjoint, input, part_of(gradient + network, layer));
  });
}

template <class T>
void Tile<T>::write_jacobian(const T* weights, Matrix<T> jacobian) {
  for (int e = 0; e < formula_->count; ++e) {
    const Matrix<T> columns = jacobian.slice_columns(e * lanes_, lanes_);
    backward(weights, own_jets(seeds_.slice_rows(e * outputs_, outputs_), outputs_),
             [&](const Layer& layer, Matrix<T> adjoint, Matrix<T> input) {
               const Index first = &layer == &unknowns_ ? network_size_ : layer.offset;
               backend_->launch(
                   compute::JacobianRows<T>{.extent = {layer.outputs, lanes_},
                                            .jacobian = columns.slice_rows(first, layer.size()),
                                            .adjoint = adjoint,
                                            .input = input,
                                            .channels = static_cast<int>(input.columns / lanes_)});
             });
  }
}

template class Tile<float>;
template class Tile<double>;

}  // namespace tppinn::network
