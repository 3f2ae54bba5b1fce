// Cholesky's steps on a GPU, through LibTorch.
#pragma once

#include <ATen/ops/linalg_cholesky_ex.h>
#include <ATen/ops/linalg_solve_triangular.h>

#include "compute/torch_backend.hpp"
#include "tppinn/compute/block_solver.hpp"

namespace tppinn::compute {

class TorchBlockSolver : public BlockSolver {
 public:
  TorchBlockSolver(at::Device place, Index largest_block)
      : place_(place), largest_block_(largest_block) {}

  [[nodiscard]] Index block_size(Index order) const override {
    return round_up(ceil_div(order, ceil_div(order, largest_block_)), granule);
  }

  void factor(Matrix<double> block) const override {
    const Tensor target = wrap(block, place_);
    const auto [lower, info] = at::linalg_cholesky_ex(target.neg());
    target.copy_(lower.masked_fill(info.ne(0), std::nan("")));
  }

  void divide(Matrix<double> block, Matrix<double> diagonal) const override {
    const Tensor target = wrap(block, place_);
    target.copy_(at::linalg_solve_triangular(wrap(diagonal, place_).t(), target.neg(),
                                             /*upper=*/true, /*left=*/false));
  }

  void substitute_forward(Matrix<double> rows, double* x) const override {
    const Parts parts(rows, x, place_);
    parts.own.addmm_(parts.left, parts.earlier, 1, -1);
    parts.own.copy_(at::linalg_solve_triangular(parts.diagonal, parts.own, /*upper=*/false));
  }

  void substitute_backward(Matrix<double> rows, double* x) const override {
    const Parts parts(rows, x, place_);
    parts.own.copy_(at::linalg_solve_triangular(parts.diagonal.t(), parts.own, /*upper=*/true));
    parts.earlier.addmm_(parts.left.t(), parts.own, 1, -1);
  }

 private:
  /// A block row and the unknowns, each split where the diagonal block starts.
  struct Parts {
    Parts(Matrix<double> rows, double* x, at::Device place) {
      const Index first = rows.columns - rows.rows;
      const Tensor matrix = wrap(rows, place);
      const Tensor unknowns = wrap(Matrix<double>{x, rows.columns, 1, 1}, place);
      left = matrix.slice(1, 0, first);
      diagonal = matrix.slice(1, first);
      earlier = unknowns.slice(0, 0, first);
      own = unknowns.slice(0, first);
    }
    Tensor left, diagonal, earlier, own;
  };

  at::Device place_;
  Index largest_block_;
};

}  // namespace tppinn::compute
