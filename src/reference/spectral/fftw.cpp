// The host's transforms by FFTW, with a part of the batch for each of the rank's threads.
#include <ATen/Parallel.h>
#include <fftw3.h>

#include <memory>

#include "reference/spectral/transform.hpp"

namespace tppinn::reference {
namespace {

using compute::Index;

// Waking a thread takes as long as transforming about so many values.
constexpr Index least_values_per_thread = 1 << 13;

std::shared_ptr<fftw_plan_s> plan_part(const Tensor& values, const Tensor& spectrum,
                                       Direction direction) {
  const bool is_forward = direction == Direction::Forward;
  const Tensor& from = is_forward ? values : spectrum;
  const Tensor& to = is_forward ? spectrum : values;
  std::vector<fftw_iodim64> axes(values.dim());
  for (Index n = 0; n < values.dim(); ++n) axes[n] = {values.size(n), from.stride(n), to.stride(n)};
  const auto rank = static_cast<int>(values.dim() - 1);
  const fftw_iodim64* batch = axes.data();
  const auto real = [](const Tensor& array) { return array.data_ptr<double>(); };
  const auto complex = [](const Tensor& array) {
    return static_cast<fftw_complex*>(array.data_ptr());
  };

  // A plan chosen by timing would give other bits on the next run.
  constexpr unsigned flags = FFTW_ESTIMATE;
  fftw_plan plan = nullptr;
  if (values.is_complex()) {
    plan = fftw_plan_guru64_dft(rank, batch + 1, 1, batch, complex(from), complex(to),
                                is_forward ? FFTW_FORWARD : FFTW_BACKWARD, flags);
  } else if (is_forward) {
    plan = fftw_plan_guru64_dft_r2c(rank, batch + 1, 1, batch, real(from), complex(to), flags);
  } else {
    plan = fftw_plan_guru64_dft_c2r(rank, batch + 1, 1, batch, complex(from), real(to), flags);
  }
  if (plan == nullptr) throw std::runtime_error("FFTW could not plan a transform");
  return {plan, fftw_destroy_plan};
}

}  // namespace

Plan plan_transform(const Tensor& values, const Tensor& spectrum, Direction direction) {
  if (values.numel() == 0 || !values.is_cpu()) return plan_with_torch(values, spectrum, direction);
  const Index threads =
      std::clamp<Index>(values.numel() / least_values_per_thread, 1, at::get_num_threads());
  const std::vector<Tensor> spectra = spectrum.chunk(threads);
  std::vector<std::shared_ptr<fftw_plan_s>> parts;
  for (const Tensor& part : values.chunk(threads))
    parts.push_back(plan_part(part, spectra[parts.size()], direction));
  return [parts, values, spectrum] {
    at::parallel_for(0, std::ssize(parts), 1, [&](Index first, Index end) {
      for (Index n = first; n < end; ++n) fftw_execute(parts[n].get());
    });
  };
}

}  // namespace tppinn::reference
