// The ledger and what is foreseen from it, on made-up measurements.
#include "tppinn/adapt/outlook.hpp"

#include <gmock/gmock.h>

#include "support/fixtures.hpp"
#include "tppinn/adapt/budget.hpp"
#include "tppinn/adapt/ledger.hpp"

namespace tppinn::test {
namespace {

/// The README's droplets: a horizon of 40, and a tolerance of 1e-3.
class Outlook : public testing::Test {
 protected:
  Outlook() { state.end = 40; }

  /// Books stages of unit length and variation, until the run is to end. Returns the time.
  double march(const std::function<double(double)>& error_at) {
    for (int time = 1;; ++time) {
      const double square = std::pow(error_at(time), 2);
      state = adapt::book(context, state, {1, {0, 0}, {1, 0}, {square, 0}, {0, 0}}, 0);
      outlook = adapt::look_ahead(context, state, time);
      if (time == 40 || outlook.next_pass || outlook.is_hopeless) return time;
    }
  }

  stage::RunContext context{shipped("quickstart"), alone()};
  stage::ControllerState state;
  adapt::Outlook outlook;
};

TEST_F(Outlook, KeepsARunThatIsWithinItsTolerance) {
  EXPECT_EQ(march([](double /*time*/) { return 6e-4; }), 40);
  EXPECT_FALSE(outlook.next_pass);
  const adapt::Estimate estimate = adapt::estimate_error(context, state);
  EXPECT_NEAR(estimate.fields.front(), 6e-4, 1e-12);
  EXPECT_LT(estimate.bound, 1e-3);
}

TEST_F(Outlook, StartsAgainSoonAndAllowsForTheGrowthToCome) {
  const auto error_at = [](double time) { return 2e-5 * time * time; };
  EXPECT_LT(march(error_at), 10);
  const double caution = outlook.next_pass.value_or(state).caution;
  EXPECT_THAT(caution * error_at(40), testing::DoubleNear(2e-4, 1e-4));
}

TEST_F(Outlook, GivesUpWhereAStageCouldNotBeResolved) {
  state.ledger.trouble = {stage::Trouble::Cause::Roughness, 0.2};
  EXPECT_EQ(march([](double /*time*/) { return 0.2; }), 1);
  EXPECT_TRUE(outlook.is_hopeless);
}

TEST_F(Outlook, ErrorsThatHaveGrownTightenThePatchesTargetAndNotANetworks) {
  const stage::Attempt patches{.time = {20, 21}, .hidden = {}, .degree = {9, 0, 0, 5}};
  const stage::Attempt network{.time = {20, 21}, .hidden = {12, 12}};
  const auto targets = [&](double error) {
    const auto later =
        adapt::book(context, state, {20, {0, 0}, {1, 0}, {error * error, 0}, {0, 0}}, 0);
    return std::pair(adapt::target_of(context, later, patches),
                     adapt::target_of(context, later, network));
  };
  // Half way, a squared error of an eighth of the tolerance's is on course.
  const auto on_course = targets(1e-3 / std::sqrt(8));
  EXPECT_LT(targets(6e-4).first, 0.8 * on_course.first);
  EXPECT_NEAR(targets(6e-4).second / on_course.second, 1, 1e-9);
  EXPECT_GT(targets(2.5e-4).second, 1.1 * on_course.second);
}

TEST(Ledger, MergesVariationsAboutALargeMeanWithoutRounding) {
  const stage::Measurement both = adapt::merged({1, {1e9 - 3}, {1}, {4}}, {3, {1e9 + 1}, {1}, {0}});
  EXPECT_DOUBLE_EQ(both.means.front(), 1e9);
  EXPECT_DOUBLE_EQ(both.variances.front(), 4);
  EXPECT_DOUBLE_EQ(both.errors.front(), 1);
}

}  // namespace
}  // namespace tppinn::test
