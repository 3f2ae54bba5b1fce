// Sums of small matrices times rows of modes, mode by mode, done in one pass over the modes.
#pragma once

#include "reference/spectral/kernels.hpp"
#include "reference/spectral/transform.hpp"

namespace tppinn::reference {

using compute::Index;

/// Modes that have the same matrices, as all of one wavelength do under a Laplacian. A matrix is
/// worked out and kept once for each class, unless that would save little.
struct ModeClasses {
  ModeClasses() = default;
  /// `signature` is [modes, n], with equal rows for the modes of one class.
  ModeClasses(const Tensor& signature, at::Device place);

  Tensor representatives;  ///< a mode of each, on the host
  Tensor of_modes;         ///< int32 and padded; undefined if each mode is a class of its own
};

/// Most of such a matrix's real and imaginary parts are zero or repeat, as in a rotation's. Only
/// the others are kept, since reading them is what takes the time.
class Combination {
 public:
  /// `matrix`, [classes, results, sources] on the host, times the rows from `source` on.
  struct Term {
    Tensor matrix;
    Index source;
  };

  /// `rows` is complex, [rows, modes padded to `kernels::mode_granule`].
  Combination(Tensor rows, const ModeClasses& classes);

  /// Sets the rows from `result` on. They may be read by later sums, and each by its own.
  void set(Index result, const std::vector<Term>& terms);
  [[nodiscard]] Plan plan() const;

 private:
  void add_unless_zero(const Tensor& part, Index source, kernels::Product::Unit unit);

  Tensor rows_, classes_;
  std::vector<Tensor> factors_;  // the first is zero
  std::vector<kernels::Product> products_;
};

}  // namespace tppinn::reference
