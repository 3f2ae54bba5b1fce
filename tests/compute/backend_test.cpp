#include <ATen/ops/zeros.h>
#include <hwy/targets.h>

#include <set>

#include "support/fixtures.hpp"
#include "tppinn/compute/random.hpp"

namespace tppinn::test {
namespace {

using compute::view;

template <class T>
void check_products(const compute::Device& device, Index rows, Index inner, Index columns,
                    double bound) {
  const auto& backend = device.backend<T>();
  const auto random = [](Index m, Index n) {
    return noise({m, n}, m + n).to(compute::scalar_type<T>);
  };
  const Tensor a = random(rows, inner);
  const Tensor b = random(inner, columns);
  const Tensor c = random(rows, columns);
  const auto exact = [](const Tensor& left, const Tensor& right) {
    return left.to(at::kDouble).mm(right.to(at::kDouble));
  };

  const Tensor sums = at::zeros({rows, inner}, at::kDouble).add(1);
  backend.add_products(view<T>(c), view<T>(b), view<double>(sums));
  EXPECT_LT(mismatch(sums, exact(c, b.t()).add(1)), bound);

  const Tensor gram = at::zeros({rows, rows}, at::kDouble);
  for (const int part : {0, 1, 2}) backend.add_gram(view<T>(c), view<double>(gram), part, 3);
  EXPECT_LT(mismatch(gram.tril(), exact(c, c.t()).tril()), bound);

  backend.multiply(compute::Transpose::No, view<T>(a), view<T>(b), view<T>(c));
  EXPECT_LT(mismatch(c, exact(a, b)), bound);
  backend.multiply(compute::Transpose::Yes, view<T>(a), view<T>(c), view<T>(b));
  EXPECT_LT(mismatch(b, exact(a.t(), c)), bound);
}

/// Runs a check with each instruction set that this processor has.
void on_each_instruction_set(const std::function<void(const compute::Device&)>& check) {
  std::set<std::string> seen;
  for (std::int64_t targets = hwy::SupportedTargets(); targets != 0; targets &= targets - 1) {
    hwy::SetSupportedTargetsForTest(targets);
    const auto device = compute::Device::cpu(1);
    SCOPED_TRACE(device.name());
    if (seen.insert(device.name()).second) check(device);
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(Products, AreRightAtEveryEdgeOfABlock) {
  on_each_instruction_set([](const compute::Device& device) {
    for (const Index rows : {1, 5, 6, 7, 13, 301}) {
      for (const Index inner : {1, 3, 4, 9, 130}) {
        for (const Index columns : {32, 96, 1120}) {
          check_products<double>(device, rows, inner, columns, 1e-13);
          check_products<float>(device, rows, inner, columns, 1e-5);
        }
      }
    }
  });
}

TEST(InstructionSets, AllTakeTheSameStep) {
  const auto step = [](const compute::Device& device) {
    FirstStage first(shipped("droplet/breather", {"network.hidden=[7, 9]"}), alone(device));
    optimize::State state;
    optimize::Optimizer::create({}, first.context.placement)
        ->step(first.stage, first.trained, state);
    return first.trained;
  };
  const Tensor expected = step(compute::Device::cpu(1));
  on_each_instruction_set(
      [&](const compute::Device& device) { EXPECT_LT(mismatch(step(device), expected), 1e-9); });
}

TEST(Permutation, VisitsEveryIndexOnce) {
  for (const std::uint64_t count : {1, 2, 3, 64, 65, 1000}) {
    const compute::Permutation shuffle(count, count);
    std::set<std::uint64_t> seen;
    for (std::uint64_t n = 0; n < count; ++n) seen.insert(shuffle(n));
    EXPECT_EQ(seen.size(), count);
    EXPECT_EQ(*seen.rbegin(), count - 1);
  }
}

TEST(Permutation, ReachesBeyond32Bits) {
  constexpr std::uint64_t count = 10'000'000'000;
  const compute::Permutation shuffle(1, count);
  double mean = 0;
  for (std::uint64_t n = 0; n < 10000; ++n)
    mean += static_cast<double>(shuffle(count - 1 - n)) / count / 10000;
  EXPECT_NEAR(mean, 0.5, 0.01);
}

}  // namespace
}  // namespace tppinn::test
