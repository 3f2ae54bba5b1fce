// Several patches against finite differences of the loss, and against dense algebra.
#include "support/fixtures.hpp"
#include "tppinn/optimize/damped_system.hpp"

namespace tppinn::test {
namespace {

struct Layout {
  std::string config;
  std::vector<std::string> overrides;
};

class Patches : public testing::TestWithParam<Layout> {
 protected:
  static problem::Config config() {
    auto overrides = GetParam().overrides;
    overrides.emplace_back("network.hidden=[3]");
    return shipped(GetParam().config, overrides);
  }

  FirstStage first{config(), alone(compute::Device::cpu(2))};
};

TEST_P(Patches, HaveTheGradientOfTheirLoss) {
  const Tensor direction = noise(first.trained.sizes(), 2);
  const auto loss_at = [&](double step) {
    return first.stage.value(first.trained.add(direction, step)).loss;
  };
  const Tensor gradient = first.stage.gradient(first.trained).gradient;
  EXPECT_NEAR((loss_at(1e-6) - loss_at(-1e-6)) / 2e-6 / gradient.dot(direction).item<double>(), 1,
              1e-6);
  EXPECT_LT(mismatch(first.stage.normal_equations(first.trained).gradient, gradient), 1e-11);
}

// The second difference is J' (r(a) - 2 r + r(b)), so with b at the parameters it gives J'J times a
// short step, with no use of the Gram matrix.
TEST_P(Patches, AreCondensedToTheSolutionOfTheWholeSystem) {
  const auto loss = loss::Loss::create(first.context.placement, first.stage.design().architecture,
                                       first.stage.blocks(), at::kDouble);
  const Tensor& at = first.trained;
  const Tensor damping = noise(at.sizes(), 3).square().add(0.1).mul(0.01);
  const Tensor right_side = noise(at.sizes(), 4);
  const Tensor x = optimize::solve_gently(first.context.placement, loss->normal_equations(at).gram,
                                          damping, {right_side})
                       .front();

  const double step = 1e-6 / x.abs().max().item<double>();
  const Tensor product = loss->second_difference(at, at.add(x, step), at)
                             .sub(loss->second_difference(at, at.sub(x, step), at))
                             .div(2 * step);
  EXPECT_LT(mismatch(product.addcmul(damping, x), right_side), 1e-4);
}

INSTANTIATE_TEST_SUITE_P(
    Layouts, Patches,
    testing::Values(Layout{"classic/nls", {"network.patches=2"}},
                    Layout{"classic/burgers", {"network.patches=5", "network.degree=4"}},
                    Layout{"classic/nls",
                           {"domain.y=[0, 1]", "boundary.y.periodic=true",
                            "network.patches={x=3, y=2}"}},
                    Layout{"inverse/coefficients", {"network.patches=3", "training.stages=3"}},
                    Layout{"inverse/ramp", {"training.stages=1"}}));

TEST(Partition, SpreadsCutsAsThePiecesAsk) {
  EXPECT_EQ(network::spread_cuts({0, 1, 3}, {1, 2}), (std::vector<double>{1, 2}));
  EXPECT_EQ(network::spread_cuts({0, 1, 2, 4}, {0.5, 0.5, 1}), std::vector<double>{2});
}

}  // namespace
}  // namespace tppinn::test
