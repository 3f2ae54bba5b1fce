#include "tppinn/chebyshev/least_squares.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros.h>
#include <ATen/ops/zeros_like.h>

#include "chebyshev/interfaces.hpp"
#include "chebyshev/residual_batch.hpp"

namespace tppinn::chebyshev {
namespace {

// Widths that differ by this factor count as one apart in a signature.
constexpr double width_step = 1.3;

}  // namespace

LeastSquares::LeastSquares(const Mesh& mesh, const std::vector<Residuals>& residuals,
                           const Continuity& continuity)
    : mesh_(&mesh),
      residuals_(&residuals),
      continuity_(&continuity),
      interfaces_(std::make_unique<Interfaces>(mesh, continuity)) {
  for (const Residuals& kind : residuals) batches_.emplace_back(mesh, kind);
}

LeastSquares::~LeastSquares() = default;

bool LeastSquares::is_linear() const {
  return std::ranges::all_of(batches_, &ResidualBatch::is_linear);
}

Linearization LeastSquares::linearize(const Tensor& coefficients) {
  const Tensor squares = at::zeros({loss::term_count, mesh_->mine.count}, coefficients.options());
  const auto of = [&](loss::Term term) { return squares[static_cast<int>(term)]; };
  linearized_at_ = coefficients;
  Linearization result{.projection = at::zeros_like(coefficients)};
  interfaces_->add_normal_product(coefficients, result.projection, of(loss::Term::Boundary));
  for (ResidualBatch& batch : batches_)
    batch.linearize(coefficients, result.projection, of(batch.term()));

  const Tensor terms = squares.sum(1);
  mesh_->placement.ranks.sum(terms);
  std::ranges::copy(compute::to_vector(terms), result.terms.begin());
  result.squares = squares.sum(0);
  return result;
}

Tensor LeastSquares::normal_product(const Tensor& vector) {
  Tensor result = at::zeros_like(vector);
  interfaces_->add_normal_product(vector, result);
  for (ResidualBatch& batch : batches_) batch.add_normal_product(vector, result);
  return result;
}

void LeastSquares::shift_start(const Sampler& change) {
  for (ResidualBatch& batch : batches_) {
    if (batch.term() == loss::Term::Initial) batch.add_to_data(change);
  }
}

Tensor LeastSquares::signatures() const {
  std::vector<std::vector<double>> rows;
  for (const expr::Axis axis : mesh_->axes()) {
    std::vector<double> widths;
    std::vector<double> walls;
    for (Index patch = mesh_->mine.first; patch < mesh_->mine.end(); ++patch) {
      widths.push_back(std::log(mesh_->partition.share(patch, axis)) / std::log(width_step));
      walls.push_back((mesh_->neighbour(patch, {axis, false}) ? 0 : 4) +
                      (mesh_->neighbour(patch, {axis, true}) ? 0 : 8));
    }
    rows.insert(rows.end(), {widths, walls});
  }
  const Tensor geometry = compute::to_tensor(rows).t();
  return at::cat({geometry.sub(geometry.amin(0)), batches_.front().signatures()}, 1);
}

Tensor LeastSquares::mean_block(const std::vector<Index>& patches) const {
  Tensor block = interfaces_->mean_block(at::tensor(patches, mesh_->device().options(at::kLong)));
  for (const ResidualBatch& batch : batches_) batch.add_mean_block(patches, block);
  return block;
}

Tensor LeastSquares::weighted_traces() const { return interfaces_->weighted_traces(); }

void LeastSquares::prepare_blocks() const {
  for (const ResidualBatch& batch : batches_) batch.prepare_blocks();
}

void LeastSquares::add_blocks(Range patches, const Tensor& blocks) const {
  for (const ResidualBatch& batch : batches_) batch.add_blocks(patches, blocks);
}

}  // namespace tppinn::chebyshev
