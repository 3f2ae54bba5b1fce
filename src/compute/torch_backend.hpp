// The GPU's matrix products. They go through LibTorch, which calls cuBLAS.
#pragma once

#include <ATen/ops/empty.h>
#include <ATen/ops/mm.h>

#include "tppinn/compute/backend.hpp"
#include "tppinn/compute/tensor.hpp"

namespace tppinn::compute {

template <class T>
class TorchBackend : public Backend<T> {
 public:
  explicit TorchBackend(at::Device place)
      : place_(place), product_(at::empty({0}, at::TensorOptions(place).dtype(at::kFloat))) {}

  void multiply(Transpose transpose, Matrix<T> a, Matrix<T> b, Matrix<T> c) const override {
    Tensor product = wrap(c);
    at::mm_out(product, transpose == Transpose::Yes ? wrap(a).t() : wrap(a), wrap(b));
  }

  void add_products(Matrix<T> a, Matrix<T> b, Matrix<double> c) const override {
    if constexpr (std::is_same_v<T, double>) {
      wrap(c).addmm_(wrap(a), wrap(b).t());
    } else {
      product_.resize_({c.rows, c.columns});
      at::mm_out(product_, wrap(a), wrap(b).t());
      wrap(c).add_(product_);
    }
  }

  void add_gram(Matrix<T> a, Matrix<double> c, int part, int /*parts*/) const override {
    if (part == 0) add_products(a, a, c);
  }

 private:
  template <class U>
  [[nodiscard]] Tensor wrap(Matrix<U> matrix) const {
    return compute::wrap(matrix, place_);
  }

  at::Device place_;
  mutable Tensor product_;  // in float32; it only ever grows
};

}  // namespace tppinn::compute
