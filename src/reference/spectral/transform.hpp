// Batches of one-dimensional Fourier transforms between fixed arrays.
#pragma once

#include <functional>

#include "tppinn/compute/tensor.hpp"

namespace tppinn::reference {

enum class Direction : bool { Forward, Inverse };

/// Work that is made ready once and done many times. It keeps its arrays alive.
using Plan = std::function<void()>;

/// Transforms each row of a matrix with any strides, and does not divide by the
/// length. Real `values` have the first half of their `spectrum`, which their inverse spoils.
Plan plan_transform(const Tensor& values, const Tensor& spectrum, Direction direction);

/// What that gives on a GPU. It also runs on the host, where it is several times slower than FFTW.
Plan plan_with_torch(const Tensor& values, const Tensor& spectrum, Direction direction);

}  // namespace tppinn::reference
