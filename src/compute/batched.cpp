#include "tppinn/compute/batched.hpp"

#include <ATen/ops/empty.h>
#include <ATen/ops/mv.h>

namespace tppinn::compute {

void add_grams(const Device& device, const Tensor& a, const Tensor& sums) {
  if (device.is_cuda()) {
    sums.baddbmm_(a, a.mT());
    return;
  }
  for (Index n = 0; n < a.size(0); ++n)
    device.backend<double>().add_gram(view<double>(a[n]), view<double>(sums[n]), 0, 1);
}

Tensor multiply_each(const Device& device, const Tensor& matrices, const Tensor& vectors) {
  if (device.is_cuda()) return matrices.bmm(vectors.unsqueeze(2)).squeeze(2);
  Tensor products = at::empty({matrices.size(0), matrices.size(1)}, matrices.options());
  device.on_each_worker([&](int worker) {
    for (Index n = worker; n < matrices.size(0); n += device.workers()) {
      Tensor product = products[n];
      at::mv_out(product, matrices[n], vectors[n]);
    }
  });
  return products;
}

}  // namespace tppinn::compute
