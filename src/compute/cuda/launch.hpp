// The one function that nvcc compiles. It sees no LibTorch header, which keeps that quick.
#pragma once

#include <cuda_runtime_api.h>

#include "tppinn/compute/kernels.hpp"

namespace tppinn::compute {

template <class T>
cudaError_t launch_on_gpu(const Kernel<T>& kernel, cudaStream_t stream);

}  // namespace tppinn::compute
