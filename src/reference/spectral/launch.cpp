#include "reference/spectral/launch.hpp"

#include <ATen/ops/zeros.h>
#include <c10/util/accumulate.h>

#include "compute/cuda/gpu.hpp"

namespace tppinn::reference {

at::Device place_for(at::Device device) {
  const bool is_there = device.is_cuda() ? kernels::start(device.index(), compute::gpu_stream())
                                         : kernels::start(-1, nullptr);
  return is_there ? device : at::Device(at::kCPU);
}

Tensor new_view(at::IntArrayRef shape, at::ScalarType type, at::Device place) {
  const auto options = at::TensorOptions(place).dtype(type);
  const auto memory = kernels::allocate(
      c10::multiply_integers(shape) * (at::isComplexType(type) ? 2 : 1), place.is_cuda());
  if (memory == nullptr) return at::zeros(shape, options);
  return at::for_blob(memory.get(), shape)
      .deleter([memory](void* /*data*/) {})
      .options(options)
      .target_device(place)
      .make_tensor();
}

void launch(const kernels::Work& work, at::Device place) { kernels::run(work, place.is_cuda()); }

}  // namespace tppinn::reference
