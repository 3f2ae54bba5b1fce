#include "tppinn/compute/tensor.hpp"

#include <ATen/ops/empty.h>

#include <algorithm>

namespace tppinn::compute {

Tensor to_tensor(std::span<const double> values) {
  Tensor tensor = at::empty({std::ssize(values)}, at::kDouble);
  std::ranges::copy(values, tensor.data_ptr<double>());
  return tensor;
}

Tensor to_tensor(const std::vector<std::vector<double>>& rows) {
  Tensor tensor =
      at::empty({std::ssize(rows), rows.empty() ? 0 : std::ssize(rows[0])}, at::kDouble);
  double* next = tensor.data_ptr<double>();
  for (const auto& row : rows) next = std::ranges::copy(row, next).out;
  return tensor;
}

Tensor upload_bytes(std::span<const std::byte> bytes, at::Device place) {
  const Tensor host = at::empty({std::ssize(bytes)}, at::kByte);
  std::ranges::copy(bytes, static_cast<std::byte*>(host.data_ptr()));
  return host.to(place);
}

std::vector<double> to_vector(const Tensor& tensor) {
  const Tensor host = tensor.to(at::kCPU, at::kDouble).contiguous();
  const double* first = host.const_data_ptr<double>();
  return {first, first + host.numel()};
}

std::vector<std::vector<double>> to_rows(const Tensor& matrix) {
  std::vector<std::vector<double>> rows;
  for (const Tensor& row : matrix.cpu().unbind()) rows.push_back(to_vector(row));
  return rows;
}

}  // namespace tppinn::compute
