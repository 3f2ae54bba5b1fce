// LibTorch's tensor, which owns all device memory, and its conversions.
#pragma once

#include <ATen/core/Tensor.h>

#include <span>
#include <vector>

#include "tppinn/compute/kernels.hpp"

namespace tppinn {

using Tensor = at::Tensor;

namespace compute {

template <class T>
inline constexpr at::ScalarType scalar_type = c10::CppTypeToScalarType<T>::value;

/// A view of a 2D tensor whose rows are contiguous.
template <class T>
Matrix<T> view(const Tensor& tensor) {
  return {tensor.data_ptr<T>(), tensor.size(0), tensor.size(1), tensor.stride(0)};
}

/// A float64 host tensor holding a copy of the values; [rows, columns] from a list of rows.
Tensor to_tensor(std::span<const double> values);
Tensor to_tensor(const std::vector<std::vector<double>>& rows);

/// A copy of plain structures in a device's memory.
Tensor upload_bytes(std::span<const std::byte> bytes, at::Device place);
template <class Plain>
Tensor upload(const std::vector<Plain>& items, at::Device place) {
  return upload_bytes(std::as_bytes(std::span(items)), place);
}

/// All of a tensor's values, on the host.
std::vector<double> to_vector(const Tensor& tensor);
std::vector<std::vector<double>> to_rows(const Tensor& matrix);

}  // namespace compute
}  // namespace tppinn
