// The steps of a blocked Cholesky factorisation, A = L L', and of solving with it.
//
// L is kept as block rows. Block row j is `[size, (j + 1) * size]` and ends in its diagonal block,
// of which only the lower triangle counts. Before it is factored it holds -A, so that every update
// adds products.
#pragma once

#include "tppinn/compute/kernels.hpp"

namespace tppinn::compute {

class BlockSolver {
 public:
  virtual ~BlockSolver() = default;

  /// The size of a block, for a matrix of `order` rows.
  [[nodiscard]] virtual Index block_size(Index order) const = 0;

  /// `block` becomes the factor of `-block`, or NaN if that is not positive definite.
  virtual void factor(Matrix<double> block) const = 0;
  /// `block = -block inverse(diagonal)'`.
  virtual void divide(Matrix<double> block, Matrix<double> diagonal) const = 0;

  /// One block row's part in solving `L x = b`, from the first row down, in place.
  virtual void substitute_forward(Matrix<double> rows, double* x) const = 0;
  /// One block row's part in solving `L' x = b`, from the last row up, in place.
  virtual void substitute_backward(Matrix<double> rows, double* x) const = 0;
};

}  // namespace tppinn::compute
