#include "tppinn/optimize/cholesky.hpp"

#include <ATen/ops/neg.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros.h>

#include <algorithm>

namespace tppinn::optimize {

using Matrix = compute::Matrix<double>;

Cholesky::Cholesky(comm::Communicator ranks, compute::Device device,
                   const std::vector<Index>& starts)
    : ranks_(std::move(ranks)), device_(std::move(device)), order_(std::ssize(starts)) {
  constexpr Index padding = 8;  // keeps a block's rows in different sets of the cache
  size_ = device_.block_solver().block_size(order_);
  std::vector<Index> lengths;
  for (Index first = 0; first < order_; first += size_) {
    starts_.push_back(
        std::ranges::min(std::span(starts).subspan(first, std::min(size_, order_ - first))) /
        size_);
    lengths.push_back(size_ * (first + size_ + padding - (starts_.back() * size_)));
  }
  storage_ = at::zeros({c10::sum_integers(lengths)}, device_.options());
  for (const Tensor& row : storage_.split_with_sizes(lengths))
    rows_.push_back(row.view({size_, -1}));
}

Matrix Cholesky::view(Index row, Index first, Index end) const {
  return compute::view<double>(rows_[row])
      .slice_columns((first - starts_[row]) * size_, (end - first) * size_);
}

int Cholesky::owner(Index row) const { return static_cast<int>(row % ranks_.size()); }

template <class Work>
void Cholesky::on_my_rows(Index from, const Work& work) const {
  device_.on_each_worker([&](int worker) {
    for (Index row = from; row < std::ssize(rows_); ++row) {
      if (owner(row) == ranks_.rank() && row / ranks_.size() % device_.workers() == worker)
        work(row);
    }
  });
}

void Cholesky::subtract(Index first_row, Index first_column, const Tensor& piece) const {
  const Index end_row = first_row + piece.size(0);
  for (Index row = first_row / size_; row * size_ < end_row; ++row) {
    const Index top = std::max(first_row, row * size_);
    const Index height = std::min(end_row, (row + 1) * size_) - top;
    const Index width = std::min(piece.size(1), ((row + 1) * size_) - first_column);
    rows_[row]
        .narrow(0, top - (row * size_), height)
        .narrow(1, first_column - (starts_[row] * size_), width)
        .add_(piece.narrow(0, top - first_row, height).narrow(1, 0, width));
  }
}

// What lies above the diagonal goes to the first row's padding, which nothing reads.
void Cholesky::subtract_at(const Tensor& rows, const Tensor& pieces) const {
  const auto numbers = rows.accessor<Index, 2>();
  std::vector<Index> places;
  places.reserve(pieces.numel());
  for (Index n = 0; n < rows.size(0); ++n) {
    for (Index i = 0; i < rows.size(1); ++i) {
      const Index row = numbers[n][i];
      const Tensor& block_row = rows_[row / size_];
      const Index first = block_row.storage_offset() + (row % size_ * block_row.size(1)) -
                          (starts_[row / size_] * size_);
      for (Index j = 0; j < rows.size(1); ++j)
        places.push_back(numbers[n][j] <= row ? first + numbers[n][j] : size_);
    }
  }
  storage_.index_add_(0, at::tensor(places).to(storage_.device()), pieces.flatten());
}

void Cholesky::factor(const Tensor& gram, const Tensor& damping) {
  on_my_rows(0, [&](Index row) {
    const Index first = row * size_;
    const Index count = std::min(size_, order_ - first);
    if (count < size_) rows_[row].zero_();
    Tensor target = rows_[row].slice(0, 0, count).slice(1, 0, first + count);
    at::neg_out(target, gram.slice(0, first, first + count).slice(1, 0, first + count));
    target.diagonal(first).sub_(damping.narrow(0, first, count));
  });
  factor();
}

void Cholesky::factor() {
  const auto& backend = device_.backend<double>();
  const auto& solver = device_.block_solver();
  const Index blocks = std::ssize(rows_);
  // Rows that only fill up the last block are rows of the identity.
  rows_.back()
      .diagonal((blocks - 1 - starts_.back()) * size_)
      .slice(0, order_ - ((blocks - 1) * size_))
      .fill_(-1);

  for (Index pivot = 0; pivot < blocks; ++pivot) {
    const Matrix diagonal = view(pivot, pivot, pivot + 1);
    if (owner(pivot) == ranks_.rank()) {
      if (starts_[pivot] < pivot)
        backend.add_gram(view(pivot, starts_[pivot], pivot), diagonal, 0, 1);
      solver.factor(diagonal);
    }
    ranks_.broadcast(rows_[pivot], owner(pivot));
    on_my_rows(pivot + 1, [&](Index row) {
      if (starts_[row] > pivot) return;
      const Matrix block = view(row, pivot, pivot + 1);
      if (const Index first = std::max(starts_[row], starts_[pivot]); first < pivot) {
        backend.add_products(view(row, first, pivot), view(pivot, first, pivot), block);
      }
      solver.divide(block, diagonal);
    });
  }
}

Tensor Cholesky::solve(const Tensor& right_side) const {
  const auto& solver = device_.block_solver();
  const Index blocks = std::ssize(rows_);
  const Tensor x = at::zeros({blocks * size_}, device_.options());
  x.slice(0, 0, order_).copy_(right_side);
  const auto from = [&](Index row) { return x.data_ptr<double>() + (starts_[row] * size_); };
  for (Index row = 0; row < blocks; ++row) {
    solver.substitute_forward(view(row, starts_[row], row + 1), from(row));
  }
  for (Index row = blocks - 1; row >= 0; --row) {
    solver.substitute_backward(view(row, starts_[row], row + 1), from(row));
  }
  return x.slice(0, 0, order_);
}

}  // namespace tppinn::optimize
