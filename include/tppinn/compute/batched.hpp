// Products of many small float64 matrices. A GPU makes each batch in one launch; on a CPU, whose
// BLAS would copy every matrix first, they are made one by one in place.
#pragma once

#include "tppinn/compute/device.hpp"

namespace tppinn::compute {

/// `sums[n] += a[n] a[n]'` on and below the diagonals. The columns of a are whole granules.
void add_grams(const Device& device, const Tensor& a, const Tensor& sums);

/// `matrices[n] * vectors[n]`, for each n.
Tensor multiply_each(const Device& device, const Tensor& matrices, const Tensor& vectors);

}  // namespace tppinn::compute
