// LibTorch's tensor, which owns all device memory, and its conversions.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/ops/from_blob.h>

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

/// A tensor that views the matrix.
template <class T>
Tensor wrap(Matrix<T> matrix, at::Device place) {
  return at::for_blob(matrix.data, {matrix.rows, matrix.columns})
      .strides({matrix.stride, 1})
      .options(at::TensorOptions(place).dtype(scalar_type<T>))
      .target_device(place)
      .make_tensor();
}

/// Calls `work(T())`, with T the C++ type of float32 or float64.
template <class Work>
void with_precision(at::ScalarType type, const Work& work) {
  type == at::kFloat ? work(0.0F) : work(0.0);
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

/// The structures that `upload` has put in a tensor.
template <class Plain>
const Plain* items(const Tensor& uploaded) {
  return static_cast<const Plain*>(uploaded.data_ptr());
}

/// All of a tensor's values, on the host.
std::vector<double> to_vector(const Tensor& tensor);
std::vector<std::vector<double>> to_rows(const Tensor& matrix);

}  // namespace compute
}  // namespace tppinn
