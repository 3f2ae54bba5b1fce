// From series to their values at a rule's points, and the transpose of that, for a tile of patches.
//
// The rule is one in space times one in time. So the terms of each degree in time, a *layer*, are
// summed in space first, and then the layers are combined: a few times less work than summing every
// term at every point.
#pragma once

#include "chebyshev/shared_matrix.hpp"
#include "tppinn/chebyshev/mesh.hpp"

namespace tppinn::chebyshev {

/// Values are laid out [times, patches, places]. `mesh` must outlive this.
class Summation {
 public:
  Summation(const Mesh& mesh, const Terms& terms, const Quadrature& rule);

  void prepare(at::ScalarType type);

  /// `series` is [terms, patches].
  template <class T>
  void sum(int worker, Matrix<T> series, T* values) const;
  /// `series` is [patches, terms]. Up to a granule of columns after those is overwritten.
  template <class T>
  void sum_transposed(int worker, T* values, Matrix<T> series) const;

  /// [terms, terms]: the rule's mean of each product of two terms.
  [[nodiscard]] Tensor mass() const;

 private:
  struct Layer {
    Range terms;
    Panels basis;       // [terms, places]
    Panels transposed;  // [places, terms and padding]
  };

  const Mesh* mesh_;
  Index places_;
  std::vector<Layer> layers_;
  BothPrecisions in_time_;  // [times, layers]
  Quadrature rule_;
  Tensor in_space_;  // [the first layer's terms, places]; it has those of all the others
  Tensor shapes_;    // by term: its row of that
};

}  // namespace tppinn::chebyshev
