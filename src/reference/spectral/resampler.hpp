// A divided Fourier series' values on an even grid of any size.
//
// On a grid of m points, modes that differ by m are the same. Each rank adds up those that it has,
// and one rank gets the sums and transforms them.
#pragma once

#include <map>

#include "reference/spectral/fourier.hpp"

namespace tppinn::reference {

class Resampler {
 public:
  /// A row of modes, and which of its derivatives in space is wanted.
  using Series = std::pair<Tensor, expr::MultiIndex>;

  /// Collective. `fourier` must outlive this.
  Resampler(const Fourier& fourier, Points points, at::Device place);

  /// [series, z, y, x] on the host of the rank `keeper`, and undefined on the others. Collective.
  Tensor sample(const std::vector<Series>& all, int keeper);

 private:
  const Tensor& weights(expr::MultiIndex order);

  const Fourier* fourier_;
  Points points_;
  Tensor members_, starts_;    // as in `kernels::Fold`
  Tensor bins_;                // where each sum falls in the other grid's spectrum
  std::vector<Index> counts_;  // of each rank's sums
  std::map<expr::MultiIndex, Tensor> weights_;
};

}  // namespace tppinn::reference
