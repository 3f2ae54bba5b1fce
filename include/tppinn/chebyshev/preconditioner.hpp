// Block Jacobi for a slab's J'J, with one block for each class of like patches.
//
// A wave crosses about one patch in a slab, so a patch's own block is most of what there is to
// know, and conjugate gradients take about as many steps however many patches there are. With the
// block's inverse at hand, a whole class is one matrix product.
#pragma once

#include "tppinn/chebyshev/least_squares.hpp"

namespace tppinn::chebyshev {

/// Each rank makes and applies its own.
class Preconditioner {
 public:
  /// Collective.
  explicit Preconditioner(const LeastSquares& problem);
  ~Preconditioner();
  Preconditioner(const Preconditioner&) = delete;
  Preconditioner& operator=(const Preconditioner&) = delete;

  /// float32, unless some block is too ill-conditioned for it; the same on every rank.
  [[nodiscard]] at::ScalarType precision() const { return precision_; }
  [[nodiscard]] Tensor apply(const Tensor& vector) const;

 private:
  struct Class;

  const Mesh* mesh_;
  std::vector<Class> classes_;
  Tensor order_, places_;  // the patches in the classes' order, and each one's place in that
  at::ScalarType precision_ = at::kDouble;
};

}  // namespace tppinn::chebyshev
