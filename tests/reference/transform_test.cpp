#include "reference/spectral/transform.hpp"

#include <ATen/ops/fft_fft.h>
#include <ATen/ops/view_as_complex.h>
#include <ATen/ops/view_as_real.h>
#include <ATen/ops/zeros.h>

#include "support/fixtures.hpp"

namespace tppinn::test {
namespace {

using reference::Direction;

TEST(Transform, IsTheSameOnTheHostAndAsAGpuDoesIt) {
  constexpr Index length = 16;
  const auto parts = [](const Tensor& array) {
    return at::view_as_real(array.to(at::kComplexDouble));
  };
  for (const auto plan : {reference::plan_transform, reference::plan_with_torch}) {
    for (const Tensor& columns :
         {noise({length, 3}, 1), at::view_as_complex(noise({length, 3, 2}, 2))}) {
      const Tensor values = columns.t();
      const Tensor original = values.clone();
      const Index kept = values.is_complex() ? length : (length / 2) + 1;
      const Tensor spectrum = at::zeros({3, kept}, at::kComplexDouble);
      plan(values, spectrum, Direction::Forward)();
      EXPECT_LT(mismatch(parts(spectrum), parts(at::fft_fft(original).narrow(1, 0, kept))), 1e-14);
      plan(values, spectrum, Direction::Inverse)();
      EXPECT_LT(mismatch(parts(values), parts(original.mul(length))), 1e-14);
    }
  }
}

}  // namespace
}  // namespace tppinn::test
