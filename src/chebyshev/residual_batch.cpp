#include "chebyshev/residual_batch.hpp"

#include <ATen/ops/addcmul.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/tensor.h>

#include <algorithm>

namespace tppinn::chebyshev {
namespace {

using compute::granule;

/// With the patch's share in them, so that the squares add up to a mean.
Tensor sizes_of(const Mesh& mesh, const Residuals& residuals, const std::vector<Index>& members) {
  std::vector<double> sizes;
  for (const Index member : members) {
    const Index patch = mesh.mine.first + member;
    for (Index n = 0; n < std::ssize(residuals.expressions); ++n)
      sizes.push_back(residuals.size(n, patch) / std::sqrt(mesh.share(patch, residuals.face)));
  }
  return compute::to_tensor(sizes).view({std::ssize(members), std::ssize(residuals.expressions)});
}

std::vector<double> scales_of(const Residuals& residuals) {
  std::vector<double> scales;
  for (Index n = 0; n < std::ssize(residuals.expressions); ++n)
    scales.push_back(1 / residuals.size(n, 0));
  return scales;
}

std::vector<Form> laid_out(std::vector<Form> forms, const std::optional<Face>& face, Index stride) {
  for (Index offset = 0; Form& form : forms) {
    form.face = face;
    form.offset = std::exchange(offset, offset + stride);
  }
  return forms;
}

/// A matrix with no rows has no memory to point into.
template <class T>
Matrix<T> columns_of(Matrix<T> matrix, Index first, Index count) {
  return matrix.rows == 0 ? matrix : matrix.slice_columns(first, count);
}

}  // namespace

ResidualBatch::ResidualBatch(const Mesh& mesh, const Residuals& residuals)
    : mesh_(&mesh),
      term_(residuals.term),
      members_(mesh.members(residuals.face)),
      terms_(terms_on(mesh.terms, residuals.face)),
      rule_(mesh.rule(residuals.face)),
      sizes_(sizes_of(mesh, residuals, members_)),
      scales_(scales_of(residuals)),
      splitting_(mesh, residuals.expressions, scales_, static_cast<bool>(residuals.data)),
      map_(mesh, laid_out(splitting_.forms, residuals.face, std::ssize(terms_)),
           forms() * std::ssize(terms_), members_),
      summation_(mesh, terms_, rule_) {
  const at::TensorOptions options = mesh.device().options();
  program_ = {*splitting_.tape, options.device()};
  member_numbers_ = at::tensor(members_, options.dtype(at::kLong));
  if (splitting_.uses_coordinates) {
    frames_ = mesh.frames(members_).unsqueeze(2).to(options);
    points_ = rule_.points().view({expr::axis_count, times(), 1, places()}).to(options);
  }
  if (residuals.data) data_ = sample(residuals.data);

  patch_weights_ = BothPrecisions(sizes_.mul(compute::to_tensor(scales_)).pow(-2).to(options));
  point_weights_ = BothPrecisions(rule_.weights().to(options));
  slopes_ = at::empty({equations() * variables(), times() * count() * places()},
                      options.dtype(at::kFloat));
}

Tensor ResidualBatch::sample(const Sampler& data) const {
  return data(mesh_->place(rule_.points(), members_))
      .view({equations(), count(), times(), places()})
      .to(mesh_->device().options())
      .transpose(1, 2);
}

template <class T>
void ResidualBatch::for_each_tile(const std::function<void(int, Range)>& work) const {
  mesh_->for_each_tile(count(), 4 * forms() * times() * places() * sizeof(T), work);
}

template <class T>
Matrix<T> ResidualBatch::sum_forms(int worker, Range tile, const Tensor& coefficients) const {
  const Matrix<T> series =
      map_.apply(worker, tile, compute::view<T>(coefficients)).slice_columns(0, tile.count);
  const Matrix<T> values =
      mesh_->scratch<T>(worker, Mesh::Values, forms(), times() * tile.count * places());
  for (Index n = 0; n < forms(); ++n)
    summation_.sum(worker, series.slice_rows(n * std::ssize(terms_), std::ssize(terms_)),
                   values.row(n));
  return values;
}

template <class T>
void ResidualBatch::pull_back(int worker, Range tile, Matrix<T> values, Matrix<T> residuals,
                              Matrix<T> slopes, Index slope_stride, const Tensor& result) const {
  const Index length = tile.count * places();
  for (Index time = 0; time < times(); ++time) {
    mesh_->device().backend<T>().launch(compute::WeighForms<T>{
        .extent = {tile.count, places()},
        .forms = values.slice_columns(time * length, length),
        .residuals = columns_of(residuals, time * length, length),
        .slopes = columns_of(slopes, time * slope_stride, length),
        .patch_weights = patch_weights_.view<T>().slice_rows(tile.first, tile.count),
        .point_weights = point_weights_.view<T>().row(time)});
  }
  const Matrix<T> series =
      mesh_->scratch<T>(worker, Mesh::Rows, tile.count, map_.outputs() + granule);
  for (Index n = 0; n < forms(); ++n) {
    summation_.sum_transposed(worker, values.row(n),
                              series.slice_columns(n * std::ssize(terms_), std::ssize(terms_)));
  }
  map_.add_transposed(worker, tile, series, compute::view<T>(result));
}

Matrix<double> ResidualBatch::run_tape(int worker, Range tile, Matrix<double> values) const {
  const compute::Device& device = mesh_->device();
  const expr::Tape& tape = *splitting_.tape;
  const Index lanes = values.columns;
  const auto known = mesh_->scratch<double>(worker, Mesh::Places, tape.inputs() - forms(), lanes);
  if (frames_.defined()) {
    Tensor coordinates = device.wrap(known.slice_rows(0, expr::axis_count))
                             .unflatten(1, {times(), tile.count, places()});
    const Tensor frame = frames_.narrow(3, tile.first, tile.count);
    at::addcmul_out(coordinates, frame[0], frame[1], points_);
  }
  if (data_.defined()) {
    device.wrap(known.slice_rows(known.rows - equations(), equations()))
        .unflatten(1, {times(), tile.count, places()})
        .copy_(data_.narrow(2, tile.first, tile.count));
  }

  const auto results = mesh_->scratch<double>(worker, Mesh::Results, tape.outputs(), lanes);
  const Index stride = std::min(lanes, device.stream_points(tape.registers() * sizeof(double)));
  const auto registers = mesh_->scratch<double>(worker, Mesh::Registers, tape.registers(), stride);
  for (Index first = 0; first < lanes; first += stride) {
    const Index length = std::min(stride, lanes - first);
    device.backend<double>().launch(
        compute::RunTape<double>{.extent = {1, length},
                                 .program = program_.instructions(),
                                 .length = program_.length(),
                                 .registers = registers,
                                 .points = columns_of(known, first, length),
                                 .input = values.slice_columns(first, length),
                                 .values = results.slice_columns(first, length),
                                 .output = {},
                                 .channels = 1});
  }
  return results;
}

void ResidualBatch::linearize(const Tensor& coefficients, const Tensor& projection,
                              const Tensor& squares) {
  const compute::Device& device = mesh_->device();
  const Tensor means = at::empty({equations(), count()}, squares.options());
  for_each_tile<double>([&](int worker, Range tile) {
    const Matrix<double> values = sum_forms<double>(worker, tile, coefficients);
    const Matrix<double> results = run_tape(worker, tile, values);
    const Matrix<double> residuals = results.slice_rows(0, equations());
    const Matrix<double> slopes = results.slice_rows(equations(), results.rows - equations());
    if (slopes.rows > 0) {
      slopes_.unflatten(1, {times(), count(), places()})
          .narrow(2, tile.first, tile.count)
          .copy_(device.wrap(slopes).unflatten(1, {times(), tile.count, places()}));
    }
    pull_back(worker, tile, values, residuals, slopes, tile.count * places(), projection);
    means.narrow(1, tile.first, tile.count).copy_(mean(device.wrap(residuals).square_()));
  });
  squares.index_add_(0, member_numbers_, means.mul_(patch_weights_.as(at::kDouble).t()).sum(0));
  moments_.reset();
}

void ResidualBatch::add_normal_product(const Tensor& vector, const Tensor& result) {
  const at::ScalarType type = vector.scalar_type();
  summation_.prepare(type);
  for (BothPrecisions* weights : {&patch_weights_, &point_weights_}) weights->prepare(type);
  map_.prepare(type);
  slopes_ = slopes_.to(type);
  compute::with_precision(type, [&]<class T>(T /*zero*/) {
    for_each_tile<T>([&](int worker, Range tile) {
      pull_back<T>(worker, tile, sum_forms<T>(worker, tile, vector), {},
                   columns_of(compute::view<T>(slopes_), tile.first * places(), 0),
                   count() * places(), result);
    });
  });
}

Tensor ResidualBatch::mean(const Tensor& values) const {
  const Tensor weights = point_weights_.as(at::kDouble).to(values.scalar_type());
  const Index patches = values.size(-1) / weights.numel();
  return values.unflatten(-1, {times(), patches, places()}).mul(weights.unsqueeze(1)).sum({-3, -1});
}

}  // namespace tppinn::chebyshev
