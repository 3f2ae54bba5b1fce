// Approximate inverses of a slab's J'J.
#pragma once

#include "tppinn/chebyshev/least_squares.hpp"

namespace tppinn::chebyshev {

/// Every call is collective.
class Preconditioner {
 public:
  /// For the problem as it was last linearised. On a line it is a direct solver, and otherwise
  /// block Jacobi, with a coarse space if the slab is stiff. `problem` must outlive it.
  static std::unique_ptr<Preconditioner> create(const LeastSquares& problem);
  virtual ~Preconditioner() = default;

  /// Of the vectors that it takes; the same on every rank.
  [[nodiscard]] virtual at::ScalarType precision() const = 0;
  /// Whether it inverts the very matrix that it was made for, so that an iteration which gains
  /// little has left little to gain.
  [[nodiscard]] virtual bool is_direct() const = 0;
  [[nodiscard]] virtual Tensor apply(const Tensor& vector) const = 0;
};

}  // namespace tppinn::chebyshev
