// Solves (G + lambda I) x = b, with the factorisation shared among all ranks and their workers.
#pragma once

#include "tppinn/comm/placement.hpp"

namespace tppinn::optimize {

/// Block rows are dealt to the ranks in turn. Each finished one is broadcast, since every later
/// row needs it, so all ranks end with the whole factor and solve alone.
class Cholesky {
 public:
  Cholesky(const comm::Placement& placement, compute::Index order);

  /// Collective. Reads the lower triangle of `gram`. If the sum is not positive definite,
  /// solutions are NaN.
  void factor(const Tensor& gram, double damping);
  [[nodiscard]] Tensor solve(const Tensor& right_side) const;

 private:
  void load(compute::Index row, const Tensor& gram, double damping) const;
  [[nodiscard]] compute::Matrix<double> view(compute::Index row) const;
  [[nodiscard]] int owner(compute::Index row) const;

  comm::Communicator ranks_;
  compute::Device device_;
  compute::Index order_;
  compute::Index size_;  // of a block
  std::vector<Tensor> rows_;
};

}  // namespace tppinn::optimize
