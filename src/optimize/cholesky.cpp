#include "tppinn/optimize/cholesky.hpp"

#include <ATen/ops/zeros.h>

namespace tppinn::optimize {

using compute::Index;
using Matrix = compute::Matrix<double>;

Cholesky::Cholesky(const comm::Placement& placement, Index order)
    : ranks_(placement.ranks),
      device_(placement.device),
      order_(order),
      size_(device_.block_solver().block_size(order)) {
  constexpr Index padding = 8;  // keeps a block's rows in different sets of the cache
  for (Index first = 0; first < order; first += size_) {
    rows_.push_back(at::zeros({size_, first + size_ + padding}, device_.options()));
  }
}

Matrix Cholesky::view(Index row) const {
  return compute::view<double>(rows_[row]).slice_columns(0, (row + 1) * size_);
}

int Cholesky::owner(Index row) const { return static_cast<int>(row % ranks_.size()); }

void Cholesky::load(Index row, const Tensor& gram, double damping) const {
  const Index first = row * size_;
  const Index count = std::min(size_, order_ - first);
  // Rows that only fill up the last block are rows of the identity.
  if (count < size_) rows_[row].zero_().diagonal(first).fill_(-1);
  const Tensor target = rows_[row].slice(0, 0, count).slice(1, 0, first + count);
  target.copy_(gram.slice(0, first, first + count).slice(1, 0, first + count)).neg_();
  target.diagonal(first).sub_(damping);
}

void Cholesky::factor(const Tensor& gram, double damping) {
  const auto& backend = device_.backend<double>();
  const auto& solver = device_.block_solver();
  const Index blocks = std::ssize(rows_);
  const auto on_my_rows = [&](Index from, const auto& work) {
    device_.on_each_worker([&](int worker) {
      for (Index row = from; row < blocks; ++row) {
        if (owner(row) == ranks_.rank() && row / ranks_.size() % device_.workers() == worker)
          work(row);
      }
    });
  };

  on_my_rows(0, [&](Index row) { load(row, gram, damping); });
  for (Index pivot = 0; pivot < blocks; ++pivot) {
    const Index first = pivot * size_;
    const Matrix finished = view(pivot).slice_columns(0, first);
    const Matrix diagonal = view(pivot).slice_columns(first, size_);
    if (owner(pivot) == ranks_.rank()) {
      if (first > 0) backend.add_gram(finished, diagonal, 0, 1);
      solver.factor(diagonal);
    }
    ranks_.broadcast(rows_[pivot], owner(pivot));
    on_my_rows(pivot + 1, [&](Index row) {
      const Matrix block = view(row).slice_columns(first, size_);
      if (first > 0) backend.add_products(view(row).slice_columns(0, first), finished, block);
      solver.divide(block, diagonal);
    });
  }
}

Tensor Cholesky::solve(const Tensor& right_side) const {
  const Index blocks = std::ssize(rows_);
  const Tensor x = at::zeros({blocks * size_}, device_.options());
  x.slice(0, 0, order_).copy_(right_side);
  for (Index row = 0; row < blocks; ++row) {
    device_.block_solver().substitute_forward(view(row), x.data_ptr<double>());
  }
  for (Index row = blocks - 1; row >= 0; --row) {
    device_.block_solver().substitute_backward(view(row), x.data_ptr<double>());
  }
  return x.slice(0, 0, order_);
}

}  // namespace tppinn::optimize
