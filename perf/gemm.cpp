// One core's rate in GFLOP/s for our matrix products and for LibTorch's BLAS, as JSON. The
// operands stay in cache, so the best of these is the ceiling for a training step.
#include <ATen/ops/mm.h>
#include <ATen/ops/randn.h>
#include <fmt/format.h>

#include <chrono>

#include "tppinn/compute/device.hpp"

namespace {

using tppinn::Tensor;
using tppinn::compute::Index;
using tppinn::compute::view;

/// Sustained over a quarter of a second, after one call to warm up.
double rate(Index flops, const std::function<void()>& work) {
  using Clock = std::chrono::steady_clock;
  work();
  const auto start = Clock::now();
  double done = 0;
  std::chrono::duration<double> elapsed{};
  for (; elapsed.count() < 0.25; elapsed = Clock::now() - start) {
    work();
    done += static_cast<double>(flops);
  }
  return done / elapsed.count() / 1e9;
}

template <class T>
std::string measure(const tppinn::compute::Device& device) {
  constexpr Index width = 200;
  constexpr Index columns = 2048 / sizeof(T);
  constexpr Index order = 2000;
  const auto type = tppinn::compute::scalar_type<T>;
  const auto random = [&](Index rows, Index length) {
    return device.scratch(rows, length, type).normal_();
  };
  const auto& backend = device.backend<T>();
  const Tensor weights = random(width, width);
  const Tensor input = random(width, columns);
  Tensor output = random(width, columns);
  const Tensor panel = random(order, columns);
  const Tensor gram = device.scratch(order, order, at::kDouble).zero_();
  const Tensor square = at::randn({1024, 1024}, type);
  Tensor product = square.clone();

  constexpr Index layer = 2 * width * width * columns;
  return fmt::format(
      R"({{"ours_layer": {:.1f}, "blas_layer": {:.1f}, "blas_square": {:.1f}, "ours_gram": {:.1f}}})",
      rate(layer,
           [&] {
             backend.multiply(tppinn::compute::Transpose::No, view<T>(weights), view<T>(input),
                              view<T>(output));
           }),
      rate(layer, [&] { at::mm_out(output, weights, input); }),
      rate(2 * square.numel() * square.size(0), [&] { at::mm_out(product, square, square); }),
      rate(order * order * columns,
           [&] { backend.add_gram(view<T>(panel), view<double>(gram), 0, 1); }));
}

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape): a benchmark may end with the exception's message
  const auto device = tppinn::compute::Device::cpu(1);
  fmt::print("{{\"float32\": {}, \"float64\": {}}}\n", measure<float>(device),
             measure<double>(device));
}
