// Matrices that all patches share.
#pragma once

#include "tppinn/compute/device.hpp"

namespace tppinn::chebyshev {

using compute::Index;
using compute::Matrix;

/// Values in float64, and a copy in float32 that is made when it is first prepared.
class BothPrecisions {
 public:
  BothPrecisions() = default;
  explicit BothPrecisions(Tensor values) : double_(std::move(values)) {}

  void prepare(at::ScalarType type) {
    if (type == at::kFloat && !float_.defined()) float_ = double_.to(type);
  }
  [[nodiscard]] const Tensor& as(at::ScalarType type) const {
    return type == at::kFloat ? float_ : double_;
  }
  template <class T>
  [[nodiscard]] Matrix<T> view() const {
    return compute::view<T>(as(compute::scalar_type<T>));
  }

 private:
  Tensor double_, float_;
};

/// The right factor of many products. It is kept in panels of a few columns, each of which is one
/// run of memory: a CPU would otherwise meet a new page with every row.
class Panels {
 public:
  Panels() = default;
  /// Columns of zeros are added, up to a whole granule.
  Panels(const compute::Device& device, const Tensor& matrix);

  void prepare(at::ScalarType type) { panels_.prepare(type); }
  /// `product = left * this`, or the same with `left` transposed.
  template <class T>
  void multiply(const compute::Device& device, compute::Transpose transpose, Matrix<T> left,
                Matrix<T> product) const {
    const Matrix<T> all = panels_.view<T>();
    for (Index n = 0; n * rows_ < all.rows; ++n) {
      device.backend<T>().multiply(transpose, left, all.slice_rows(n * rows_, rows_),
                                   product.slice_columns(n * all.columns, all.columns));
    }
  }

 private:
  Index rows_ = 0;
  BothPrecisions panels_;  // one below another
};

}  // namespace tppinn::chebyshev
