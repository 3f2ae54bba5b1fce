// Sums of small matrices times rows of modes, mode by mode, done in one pass over the modes.
#pragma once

#include "reference/spectral/kernels.hpp"
#include "reference/spectral/transform.hpp"

namespace tppinn::reference {

using compute::Index;

/// Most of such a matrix's real and imaginary parts are zero or repeat, as in a rotation's. Only
/// the others are kept, since reading them is what takes the time.
class Combination {
 public:
  /// `matrix`, [modes, results, sources] on the host, times the rows from `source` on.
  struct Term {
    Tensor matrix;
    Index source;
  };

  /// `rows` is complex, [rows, modes padded to `kernels::mode_granule`].
  Combination(Tensor rows, Index modes);

  /// Sets the rows from `result` on. They may be read by later sums, but not by this one.
  void set(Index result, const std::vector<Term>& terms);
  [[nodiscard]] Plan plan() const;

 private:
  void add_unless_zero(const Tensor& part, Index source, kernels::Product::Unit unit);

  Tensor rows_;
  std::vector<Tensor> factors_;  // the first is zero
  std::vector<kernels::Product> products_;
};

}  // namespace tppinn::reference
