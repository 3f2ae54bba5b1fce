// Any number of ranks gives what one rank gives, to rounding.
#include "support/fixtures.hpp"

namespace tppinn::test {
namespace {

class Ranks : public testing::TestWithParam<std::vector<std::string>> {
 protected:
  static problem::Config config() {
    auto overrides = GetParam();
    const std::string name = overrides.front();
    overrides.front() = "network.hidden=[9, 8]";
    return shipped(name, overrides);
  }

  FirstStage one{config(), alone()};
  FirstStage all{config(), everyone()};
};

TEST_P(Ranks, GiveTheSameLossGradientAndGramMatrix) {
  one.stage.resample(one.trained, 3);
  all.stage.resample(all.trained, 3);
  const auto expected = one.stage.normal_equations(one.trained);
  EXPECT_NEAR(all.stage.value(all.trained).loss / expected.loss, 1, 1e-12);
  EXPECT_LT(mismatch(all.stage.gradient(all.trained).gradient, expected.gradient), 1e-12);
  const auto actual = all.stage.normal_equations(all.trained);
  EXPECT_LT(mismatch(actual.gradient, expected.gradient), 1e-12);
  if (expected.gram.whole.defined()) {
    EXPECT_LT(mismatch(actual.gram.whole.tril(), expected.gram.whole.tril()), 1e-12);
  }
  EXPECT_LT(mismatch(damped_step(all), damped_step(one)), 1e-10);
}

TEST_P(Ranks, TakeTheSameStepsWithEveryOptimizer) {
  for (const auto method :
       {problem::Method::LevenbergMarquardt, problem::Method::Adam, problem::Method::Lbfgs}) {
    const auto train = [&](FirstStage& first) {
      const auto optimizer =
          optimize::Optimizer::create({.method = method}, first.context.placement);
      Tensor trained = first.trained;
      optimize::State state;
      for (int step = 0; step < 3; ++step) optimizer->step(first.stage, trained, state);
      return trained;
    };
    const Tensor trained = train(all);
    EXPECT_LT(mismatch(trained.sub(all.trained), train(one).sub(one.trained)), 1e-7);

    const Tensor roots = trained.clone();
    all.context.ranks().broadcast(roots);
    EXPECT_TRUE(trained.equal(roots)) << "every rank must hold the same bits";
  }
}

INSTANTIATE_TEST_SUITE_P(
    Plans, Ranks,
    testing::Values(
        std::vector<std::string>{"droplet/breather", "training.points.interior=1001"},
        std::vector<std::string>{"droplet/breather", "network.patches=5"},
        std::vector<std::string>{"inverse/coefficients", "network.patches=2", "training.stages=2"},
        std::vector<std::string>{"droplet/breather", "training.method=pu-chen",
                                 "training.weight_penalty=1e-4", "training.slope_recovery=1"},
        // Every rank but the first is left with no points.
        std::vector<std::string>{"droplet/breather", "training.points={interior=1, initial=1}"}));

}  // namespace
}  // namespace tppinn::test
