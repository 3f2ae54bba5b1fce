// Joins Kokkos to LibTorch: their device, their memory and their stream. The tests' stand-in for
// the GPU takes the place of launch.cpp.
#pragma once

#include "reference/spectral/kernels.hpp"
#include "tppinn/compute/tensor.hpp"

namespace tppinn::reference {

/// Starts Kokkos. The solver works on the rank's `device` if Kokkos can, and else on the host.
at::Device place_for(at::Device device);

/// A new Kokkos View of zeros at that place, which LibTorch sees as float64 or complex128.
Tensor new_view(at::IntArrayRef shape, at::ScalarType type, at::Device place);

void launch(const kernels::Work& work, at::Device place);

/// The numbers of a real or a complex tensor.
inline double* doubles(const Tensor& tensor) {
  return tensor.defined() ? static_cast<double*>(tensor.data_ptr()) : nullptr;
}

}  // namespace tppinn::reference
