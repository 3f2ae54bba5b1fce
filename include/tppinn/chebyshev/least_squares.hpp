// A slab's residuals as a nonlinear least-squares problem in its patches' coefficients.
//
// All patches share their points in the reference coordinates, and so their basis matrices. A
// product with the Jacobian J is then a few matrix products over all of a rank's patches, and J is
// never held. Ranks trade only the traces on the faces between their patches, and sums.
#pragma once

#include "tppinn/chebyshev/mesh.hpp"
#include "tppinn/chebyshev/quadrature.hpp"
#include "tppinn/loss/block.hpp"

namespace tppinn::chebyshev {

/// Expressions that should vanish inside every patch, or on one face of the slab.
struct Residuals {
  loss::Term term;
  std::vector<expr::Real> expressions;
  std::optional<Face> face;
  /// What expression n is divided by in a patch.
  std::function<double(Index n, Index patch)> size;
  /// If there are data, expression n should equal their row n instead.
  Sampler data{};
};

/// The derivatives that should not jump where patches meet across an axis.
struct Continuity {
  std::array<std::vector<expr::Symbol>, expr::axis_count> symbols;
  /// What a jump is divided by, between a patch and the next one up.
  std::function<double(const expr::Symbol&, Index patch, Index next, expr::Axis)> size;
  /// The factors on those two patches' traces, if it is a flux that should not jump.
  std::function<std::array<double, 2>(const expr::Symbol&, Index patch, Index next, expr::Axis)>
      factors{};
  /// How much more the derivatives in space do within the slab than those in time, to a change as
  /// wide as a patch.
  double stiffness = 0;
};

/// With r the weighted residuals.
struct Linearization {
  std::array<double, loss::term_count> terms{};  ///< r'r over all ranks, for each `loss::Term`
  Tensor squares{};                              ///< r'r, for each of this rank's patches
  Tensor projection{};                           ///< J'r

  [[nodiscard]] double loss() const { return std::reduce(terms.begin(), terms.end()); }
};

class ResidualBatch;
class Interfaces;

/// Vectors are shaped as a `Mesh`'s coefficients are. The arguments must outlive this.
class LeastSquares {
 public:
  /// The first residuals are the equations'.
  LeastSquares(const Mesh& mesh, const std::vector<Residuals>& residuals,
               const Continuity& continuity);
  ~LeastSquares();
  LeastSquares(const LeastSquares&) = delete;
  LeastSquares& operator=(const LeastSquares&) = delete;

  [[nodiscard]] const Mesh& mesh() const { return *mesh_; }
  [[nodiscard]] const Continuity& continuity() const { return *continuity_; }
  [[nodiscard]] const Tensor& linearized_at() const { return linearized_at_; }
  /// The same problem on the same patches, with other terms.
  [[nodiscard]] LeastSquares on(const Mesh& other) const {
    return {other, *residuals_, *continuity_};
  }
  /// Whether the residuals are linear in the fields.
  [[nodiscard]] bool is_linear() const;

  /// Collective. J stays that of these coefficients until the next call.
  Linearization linearize(const Tensor& coefficients);
  /// J'J v, in the precision of v. Collective.
  Tensor normal_product(const Tensor& vector);
  /// Adds `change` to the data that the slab starts from.
  void shift_start(const Sampler& change);

  /// [this rank's patches, n], on the host. Patches whose rows differ by much less than one have
  /// much the same diagonal block in J'J.
  [[nodiscard]] Tensor signatures() const;
  /// A model of that block for some such patches: each coefficient that varies within them gives
  /// way to its mean and its mean square.
  [[nodiscard]] Tensor mean_block(const std::vector<Index>& patches) const;

  /// [this rank's patches, faces and then their rows, size]: half the square of the difference
  /// between two patches' rows on a face is that interface's r'r.
  [[nodiscard]] Tensor weighted_traces() const;
  /// Adds the rest of some patches' diagonal blocks, exactly, on and below their diagonals. Workers
  /// may do so side by side, once the blocks have been prepared.
  void add_blocks(Range patches, const Tensor& blocks) const;
  void prepare_blocks() const;

 private:
  const Mesh* mesh_;
  const std::vector<Residuals>* residuals_;
  const Continuity* continuity_;
  Tensor linearized_at_;
  std::vector<ResidualBatch> batches_;
  std::unique_ptr<Interfaces> interfaces_;
};

}  // namespace tppinn::chebyshev
