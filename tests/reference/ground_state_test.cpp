#include <gmock/gmock.h>

#include "support/fixtures.hpp"

namespace tppinn::test {
namespace {

/// The initial state's real part along y = 0.
Tensor start_of(problem::Config config) {
  const problem::Problem& problem = reference::with_ground_states(config.problem);
  const problem::Grid line{{problem::evenly_spaced({-9, 9}, 73, false), {0}, {0}}};
  return compute::to_tensor(
      problem::evaluate_at({&problem.initial.at(expr::Symbol::field(0)), 1}, line.points()));
}

TEST(GroundState, IsTheClosedFormDropletWhereverItIsPut) {
  const auto droplet = [](const char* psi) {
    return start_of(shipped("droplet/collision-slow",
                            {"domain.x=[-50, 50]", std::string("initial.psi=") + psi}));
  };
  EXPECT_LT(mismatch(droplet("ground_state(1)"), droplet("droplet(x, mu_of_norm(1))")), 1e-7);
  EXPECT_LT(
      mismatch(droplet("ground_state(8, x - 2.3)"), droplet("droplet(x - 2.3, mu_of_norm(8))")),
      1e-7);
}

TEST(GroundState, IsAGaussianInAHarmonicTrapOffCentre) {
  const auto trapped = [](const char* psi) {
    return start_of(
        shipped("droplet/collision-slow", {"pde.equations='-psi_xx/2 + (x - 3)^2/2*psi = i*psi_t'",
                                           std::string("initial.psi=") + psi}));
  };
  EXPECT_LT(mismatch(trapped("ground_state(4)"), trapped("2*pi^-0.25*exp(-(x - 3)^2/2)")), 1e-7);
}

TEST(GroundState, HasThePeakThatRadialShootingGivesIn2D) {
  EXPECT_NEAR(start_of(shipped("droplet/breathing-2d", {"constants.s=1"})).max().item<double>(),
              0.664861, 2e-5);
}

TEST(GroundState, IsRefusedForAnotherKindOfEquation) {
  EXPECT_THAT(message_of([] { start_of(shipped("classic/kdv", {"initial.u=ground_state(1)"})); }),
              testing::HasSubstr("needs one complex field"));
}

}  // namespace
}  // namespace tppinn::test
