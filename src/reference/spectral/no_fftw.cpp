// The host's transforms in a build without FFTW.
#include "reference/spectral/transform.hpp"

namespace tppinn::reference {

Plan plan_transform(const Tensor& values, const Tensor& spectrum, Direction direction) {
  return plan_with_torch(values, spectrum, direction);
}

}  // namespace tppinn::reference
