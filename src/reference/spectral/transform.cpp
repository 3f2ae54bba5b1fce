#include "reference/spectral/transform.hpp"

#include <ATen/ops/_fft_c2c.h>
#include <ATen/ops/_fft_c2r.h>
#include <ATen/ops/_fft_r2c.h>
#include <fftw3.h>

#include <memory>

namespace tppinn::reference {

Plan plan_with_torch(const Tensor& values, const Tensor& spectrum, Direction direction) {
  return [=] {
    constexpr compute::Index unscaled = 0;  // LibTorch's code for no normalisation
    if (direction == Direction::Forward) {
      spectrum.copy_(values.is_complex() ? at::_fft_c2c(values, {1}, unscaled, /*forward=*/true)
                                         : at::_fft_r2c(values, {1}, unscaled, /*onesided=*/true));
    } else {
      values.copy_(values.is_complex() ? at::_fft_c2c(spectrum, {1}, unscaled, /*forward=*/false)
                                       : at::_fft_c2r(spectrum, {1}, unscaled, values.size(1)));
    }
  };
}

Plan plan_transform(const Tensor& values, const Tensor& spectrum, Direction direction) {
  if (values.numel() == 0) return [] {};
  if (!values.is_cpu()) return plan_with_torch(values, spectrum, direction);

  const bool is_forward = direction == Direction::Forward;
  const Tensor& from = is_forward ? values : spectrum;
  const Tensor& to = is_forward ? spectrum : values;
  const auto axis = [&](int n) {
    return fftw_iodim64{values.size(n), from.stride(n), to.stride(n)};
  };
  const fftw_iodim64 batch = axis(0);
  const fftw_iodim64 along = axis(1);
  const auto real = [](const Tensor& array) { return array.data_ptr<double>(); };
  const auto complex = [](const Tensor& array) {
    return static_cast<fftw_complex*>(array.data_ptr());
  };

  // A plan chosen by timing would give other bits on the next run.
  constexpr unsigned flags = FFTW_ESTIMATE;
  fftw_plan plan = nullptr;
  if (values.is_complex()) {
    plan = fftw_plan_guru64_dft(1, &along, 1, &batch, complex(from), complex(to),
                                is_forward ? FFTW_FORWARD : FFTW_BACKWARD, flags);
  } else if (is_forward) {
    plan = fftw_plan_guru64_dft_r2c(1, &along, 1, &batch, real(from), complex(to), flags);
  } else {
    plan = fftw_plan_guru64_dft_c2r(1, &along, 1, &batch, complex(from), real(to), flags);
  }
  if (plan == nullptr) throw std::runtime_error("FFTW could not plan a transform");
  return [owner = std::shared_ptr<fftw_plan_s>(plan, fftw_destroy_plan), from, to] {
    fftw_execute(owner.get());
  };
}

}  // namespace tppinn::reference
