// Means and mean squares of series over a slab, exactly, from their coefficients.
#pragma once

#include "tppinn/chebyshev/mesh.hpp"

namespace tppinn::chebyshev {

/// A *series* is [this rank's patches, components, terms], on the host and in the fields' own
/// units. `mesh` must outlive this.
class Norms {
 public:
  /// A `floating` component is taken without its mean over space at each time.
  Norms(const Mesh& mesh, std::vector<int> floating);

  /// Collective.
  [[nodiscard]] Tensor series(const Tensor& coefficients) const;
  /// By component, over all ranks. Collective.
  [[nodiscard]] Tensor means(const Tensor& series) const;
  /// [patches, components]: what each patch adds to the mean square.
  [[nodiscard]] Tensor squares(const Tensor& series) const;
  /// The same for each term, as if the terms were orthogonal, which they nearly are.
  [[nodiscard]] Tensor squares_by_term(const Tensor& series) const;
  /// Over the patches of all ranks. Collective.
  [[nodiscard]] Tensor total(const Tensor& by_patch) const;

 private:
  const Mesh* mesh_;
  std::vector<int> floating_;
  Tensor mass_;    // [terms, terms]: the mean of each product of two
  Tensor shares_;  // [patches, 1]
};

}  // namespace tppinn::chebyshev
