// The linear map from a patch's coefficients to those of its *forms*: sums of derivatives with
// constant coefficients, or their traces on a face.
//
// Differentiating a series takes a few operations for each term, and summing it takes one for each
// term and point. So a whole Laplacian is made here, and then summed once. Patches differ only in a
// factor on each derivative, and go through the map side by side, one in each lane.
#pragma once

#include "chebyshev/shared_matrix.hpp"
#include "tppinn/chebyshev/mesh.hpp"

namespace tppinn::chebyshev {

struct Form {
  std::vector<std::pair<expr::Symbol, double>> summands;
  std::optional<Face> face;
  Index offset;  ///< of its coefficients among the map's outputs
};

/// A tile is a range of the members. `mesh` must outlive this.
class SeriesMap {
 public:
  SeriesMap(const Mesh& mesh, const std::vector<Form>& forms, Index outputs,
            const std::vector<Index>& members);

  void prepare(at::ScalarType type) { factors_.prepare(type); }
  [[nodiscard]] Index outputs() const { return outputs_; }

  /// The tile's forms as [outputs, lanes], in the worker's slot `Forms`.
  template <class T>
  Matrix<T> apply(int worker, Range tile, Matrix<T> coefficients) const;
  /// The same as rows, [the tile's patches, outputs].
  template <class T>
  void apply(int worker, Range tile, Matrix<T> coefficients, Matrix<T> forms) const;
  /// Adds the transposed map of such rows to `result`.
  template <class T>
  void add_transposed(int worker, Range tile, Matrix<T> forms, Matrix<T> result) const;

  /// `D' middle(D)`, [size, size], where D, [outputs, width], is the mean map of some members.
  [[nodiscard]] Tensor congruence(const Tensor& chosen,
                                  const std::function<Tensor(const Tensor&)>& middle) const;

  /// [distinct orders, outputs, size]: the part of the map that each order of derivative makes.
  [[nodiscard]] Tensor by_order() const;
  /// Each of a tile's own maps, from those parts or from anything that is linear in them.
  [[nodiscard]] Tensor combine(Range tile, const Tensor& parts) const;

 private:
  struct Sparse {
    Tensor entries, starts;
  };

  template <class T>
  void multiply(const Sparse& matrix, Matrix<T> factors, Matrix<T> input, Matrix<T> output) const;
  template <class T>
  void transpose(typename compute::Transposition<T>::Way way, Matrix<T> lanes, Matrix<T> rows,
                 const Index* members, Index valid) const;

  const Mesh* mesh_;
  Index outputs_;
  Tensor members_;
  BothPrecisions factors_;  // [distinct orders, members and padding]
  Sparse forward_, backward_;
};

}  // namespace tppinn::chebyshev
