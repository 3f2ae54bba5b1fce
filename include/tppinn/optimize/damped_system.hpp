// Solves (J'J + D) x = b, for a diagonal D.
#pragma once

#include "tppinn/comm/placement.hpp"
#include "tppinn/loss/gram.hpp"

namespace tppinn::optimize {

/// Every call is collective, and every rank gets the same solution: NaN if the matrix is not
/// positive definite to rounding.
class DampedSystem {
 public:
  /// For matrices laid out as `gram` is.
  static std::unique_ptr<DampedSystem> create(const comm::Placement& placement,
                                              const loss::Gram& gram);
  virtual ~DampedSystem() = default;

  virtual void factor(const loss::Gram& gram, const Tensor& damping) = 0;
  [[nodiscard]] virtual Tensor solve(const Tensor& right_side) const = 0;
};

/// The solutions with `damping`. Where rounding keeps that from being factored, ten times as much
/// is tried, and so on. One is NaN if none can be, or if the added damping has shrunk it by a
/// fifth.
std::vector<Tensor> solve_gently(const comm::Placement& placement, const loss::Gram& gram,
                                 const Tensor& damping, const std::vector<Tensor>& right_sides);

}  // namespace tppinn::optimize
