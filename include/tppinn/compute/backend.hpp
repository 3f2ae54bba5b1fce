// What a device does in one precision. Calls are asynchronous on a GPU and single-threaded on a
// CPU, where each worker makes its own.
#pragma once

#include "tppinn/compute/kernels.hpp"

namespace tppinn::compute {

enum class Transpose : bool { No, Yes };

template <class T>
class Backend {
 public:
  virtual ~Backend() = default;

  virtual void launch(const Kernel<T>& kernel) const = 0;

  /// `c = a b` or `c = a' b`. The columns of b are a multiple of `granule`.
  virtual void multiply(Transpose transpose, Matrix<T> a, Matrix<T> b, Matrix<T> c) const = 0;

  /// `c += a b'`. The columns of a and b are a multiple of `granule`.
  virtual void add_products(Matrix<T> a, Matrix<T> b, Matrix<double> c) const = 0;

  /// `c += a a'` on and below the diagonal; what is above is left undefined. Calls with every
  /// `part` below `parts` do it between them, and write to different rows.
  virtual void add_gram(Matrix<T> a, Matrix<double> c, int part, int parts) const = 0;
};

}  // namespace tppinn::compute
