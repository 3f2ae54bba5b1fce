// Batches of Fourier transforms between fixed arrays.
#pragma once

#include <functional>

#include "tppinn/compute/tensor.hpp"

namespace tppinn::reference {

enum class Direction : bool { Forward, Inverse };

/// Work that is made ready once and done many times. It keeps its arrays alive.
using Plan = std::function<void()>;

/// Transforms along all dimensions but the first, which may have any strides, and does not divide
/// by the length. Real `values` have the first half of their `spectrum` along the last one, and
/// their inverse spoils it. fftw.cpp implements this, or no_fftw.cpp.
Plan plan_transform(const Tensor& values, const Tensor& spectrum, Direction direction);

/// The same by LibTorch: cuFFT on a GPU, and on the host its own transform.
Plan plan_with_torch(const Tensor& values, const Tensor& spectrum, Direction direction);

}  // namespace tppinn::reference
