#include <ATen/ops/arange.h>

#include "support/fixtures.hpp"

namespace tppinn::test {
namespace {

constexpr network::Box box{{{-2, 2}, {0, 1}, {-1, 1}, {3, 4}}};

TEST(LatinHypercube, HasOnePointInEachStratumOfEachAxis) {
  constexpr Index count = 1001;
  const Tensor points = loss::draw_points(compute::Device::cpu(1), {box, count, 7}, 0);
  for (const expr::Axis axis : expr::all_axes) {
    const Tensor strata = points[axis].sub(box[axis].lower).mul(count / box[axis].length()).floor();
    EXPECT_TRUE(std::get<0>(strata.sort()).equal(at::arange(count, at::kDouble))) << axis;
  }
  EXPECT_LT(points.narrow(0, 0, expr::axis_count).corrcoef().triu(1).abs().max().item<double>(),
            0.1);
}

TEST(LatinHypercube, DependsOnlyOnKeyAndDraw) {
  const auto draw = [](std::uint64_t key, std::uint64_t number) {
    return loss::draw_points(compute::Device::cpu(1), {box, 50, key}, number);
  };
  EXPECT_TRUE(draw(1, 2).equal(draw(1, 2)));
  EXPECT_FALSE(draw(1, 2).equal(draw(1, 3)));
  EXPECT_FALSE(draw(1, 2).equal(draw(2, 2)));
}

TEST(UnevenOdds, MovePointsButNotTheWeightedMean) {
  const Tensor odds =
      compute::to_tensor(std::vector<double>{1, 9, 1, 1, 1, 1, 1, 1}).view({2, 1, 1, 4});
  const Tensor points = loss::draw_points(compute::Device::cpu(1), {box, 16000, 7}, 0, odds);
  const Tensor in_second_cell =
      points[0].gt(-1).logical_and(points[0].lt(0)).logical_and(points[expr::T].lt(3.5));
  EXPECT_EQ(in_second_cell.sum().item<Index>(), 9000);
  EXPECT_NEAR(points[compute::PointWeight].sum().item<double>(), 1, 1e-12);
  EXPECT_NEAR(
      points[0].square().mul(points[expr::T]).dot(points[compute::PointWeight]).item<double>(),
      4.0 / 3 * 3.5, 0.01);
}

}  // namespace
}  // namespace tppinn::test
