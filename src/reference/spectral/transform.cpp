#include "reference/spectral/transform.hpp"

#include <ATen/ops/_fft_c2c.h>
#include <ATen/ops/_fft_c2r.h>
#include <ATen/ops/_fft_r2c.h>

#include <numeric>

namespace tppinn::reference {

Plan plan_with_torch(const Tensor& values, const Tensor& spectrum, Direction direction) {
  if (values.numel() == 0) return [] {};
  std::vector<compute::Index> along(values.dim() - 1);
  std::iota(along.begin(), along.end(), 1);
  return [=] {
    constexpr compute::Index unscaled = 0;  // LibTorch's code for no normalisation
    if (direction == Direction::Forward) {
      spectrum.copy_(values.is_complex()
                         ? at::_fft_c2c(values, along, unscaled, /*forward=*/true)
                         : at::_fft_r2c(values, along, unscaled, /*onesided=*/true));
    } else {
      values.copy_(values.is_complex() ? at::_fft_c2c(spectrum, along, unscaled, /*forward=*/false)
                                       : at::_fft_c2r(spectrum, along, unscaled, values.size(-1)));
    }
  };
}

}  // namespace tppinn::reference
