// The jumps between neighbouring patches.
//
// Neighbours have the same terms on the face between them, so a jump is a difference of two traces'
// coefficients, and needs no points. Its square is taken in the weight for which Chebyshev's
// polynomials are orthogonal.
#pragma once

#include "chebyshev/series_map.hpp"
#include "tppinn/chebyshev/least_squares.hpp"

namespace tppinn::chebyshev {

class Interfaces {
 public:
  Interfaces(const Mesh& mesh, const Continuity& continuity);

  /// Adds J'J v, which is J'r as well, since jumps are linear; and to `squares`, if it is defined,
  /// half of the r'r on each patch's faces. Collective.
  void add_normal_product(const Tensor& vector, const Tensor& result, const Tensor& squares = {});
  /// The mean of some patches' diagonal blocks of J'J.
  [[nodiscard]] Tensor mean_block(const Tensor& patches) const;
  /// As `LeastSquares` has them.
  [[nodiscard]] Tensor weighted_traces() const;

 private:
  /// A *trace* is [symbols, terms], padded to the most that any face has.
  struct Layout {
    Layout(const Mesh& mesh, const Continuity& continuity);

    std::vector<Face> faces;  // a lower one, and then the upper one opposite
    Index symbols = 1;
    Index terms = 2;  // even, so that float32 traces travel as float64
    [[nodiscard]] Index trace() const { return symbols * terms; }
  };

  [[nodiscard]] std::vector<Form> forms(const Continuity& continuity) const;
  void weigh(const Continuity& continuity);
  void connect();
  /// Fills the rows of `traces_` that are other ranks'.
  void exchange() const;

  const Mesh* mesh_;
  Layout layout_;
  Index own_;  // traces: one for each face of each of this rank's patches
  SeriesMap map_;
  BothPrecisions face_weights_;  // [patches, faces, symbols, 1]; zero at a wall
  BothPrecisions term_weights_;  // [faces, 1, terms]
  BothPrecisions factors_;       // as the faces' weights; one unless a trace stands for a flux
  bool has_factors_;
  Tensor opposites_;           // for each trace, the row of `traces_` that it should equal
  Tensor sent_;                // the traces that other ranks need, in the ranks' order
  std::vector<Index> traded_;  // how many of them go to each rank, and as many come from it
  Tensor traces_, jumps_;      // [own and then received, trace]; [own, trace]
};

}  // namespace tppinn::chebyshev
