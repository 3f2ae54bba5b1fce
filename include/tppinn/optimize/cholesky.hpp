// Solves A x = b, with the factorisation shared among ranks and their workers.
#pragma once

#include "tppinn/comm/communicator.hpp"

namespace tppinn::optimize {

using compute::Index;

/// Block rows are dealt to the ranks in turn. Each finished one is broadcast, since later rows need
/// it, so all ranks end with the whole factor and solve alone. If A is not positive definite,
/// solutions are NaN. Only lower triangles are read.
class Cholesky {
 public:
  /// Row n of A is zero before column `starts[n]`, and so is the factor's.
  Cholesky(comm::Communicator ranks, compute::Device device, const std::vector<Index>& starts);

  /// A is `gram`, with `damping` added to its diagonal. Collective.
  void factor(const Tensor& gram, const Tensor& damping);

  /// The other way: `clear`, `subtract` pieces of A, add up `storage` over ranks, and `factor`.
  void clear() const { storage_.zero_(); }
  void subtract(Index first_row, Index first_column, const Tensor& piece) const;
  /// The same for symmetric pieces [n, k, k] whose rows and columns of A are `rows`, [n, k] on the
  /// host.
  void subtract_at(const Tensor& rows, const Tensor& pieces) const;
  [[nodiscard]] const Tensor& storage() const { return storage_; }
  void factor();

  [[nodiscard]] Tensor solve(const Tensor& right_side) const;

 private:
  /// Block columns from `first` up to `end` of a block row.
  [[nodiscard]] compute::Matrix<double> view(Index row, Index first, Index end) const;
  [[nodiscard]] int owner(Index row) const;
  template <class Work>
  void on_my_rows(Index from, const Work& work) const;

  comm::Communicator ranks_;
  compute::Device device_;
  Index order_;
  Index size_ = 0;             // of a block
  std::vector<Index> starts_;  // of each block row, in blocks
  Tensor storage_;
  std::vector<Tensor> rows_;  // of -A, and then of the factor
};

}  // namespace tppinn::optimize
