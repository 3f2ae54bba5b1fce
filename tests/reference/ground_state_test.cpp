#include <gmock/gmock.h>

#include "support/fixtures.hpp"

namespace tppinn::test {
namespace {

/// The initial state's real part along y = 0.
Tensor start_of(problem::Config config) {
  const problem::Problem& problem = reference::with_ground_states(config.problem);
  const problem::Grid line{{problem::evenly_spaced({-9, 9}, 73, false), {0}, {0}, {0}}};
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

/// `i psi_t = hamiltonian` on [0, 1] between two conditions, and the state that it should have.
problem::Config walled(const std::string& hamiltonian, const std::string& lower,
                       const std::string& upper, const std::string& state,
                       std::vector<std::string> overrides = {}) {
  overrides.insert(overrides.begin(),
                   {"pde.equations=['i*psi_t = " + hamiltonian + "']",
                    "boundary.x={lower=['" + lower + "'], upper=['" + upper + "']}",
                    "reference.psi='" + state + "'"});
  return written(R"toml(
    domain = { x = [0, 1], t = [0, 1] }
    pde.fields.psi = "complex"
    initial.psi = "ground_state(1)"
    reference.kind = "exact")toml",
                 overrides);
}

double state_error(problem::Config config) {
  const problem::Problem& problem = reference::with_ground_states(config.problem);
  const auto values = problem::evaluate_at(
      std::vector{problem.initial.at(expr::Symbol::field(0)), problem.reference.exact.front()},
      problem::Grid::cell_middles(problem.domain.box, 30000).points());
  return mismatch(compute::to_tensor(values[0]), compute::to_tensor(values[1]));
}

std::string state_refusal(const problem::Config& config) {
  return message_of([&] { state_error(config); });
}

TEST(GroundState, IsTheLowestModeOfABoxWithEachKindOfWall) {
  EXPECT_LT(state_error(walled("-psi_xx", "psi = 0", "psi = 0", "sqrt(2)*sin(pi*x)")), 1e-9);
  EXPECT_LT(state_error(walled("-psi_xx", "psi = 0", "psi_x = 0", "sqrt(2)*sin(pi*x/2)")), 1e-9);
  EXPECT_LT(state_error(walled("-psi_xx", "psi_x = 0", "psi = 0", "sqrt(2)*cos(pi*x/2)")), 1e-9);
  EXPECT_LT(state_error(walled("-psi_xx", "psi_x = 0", "psi_x = 0", "1")), 1e-9);
}

TEST(GroundState, IsHalfAnOscillatorsStateBesideAWall) {
  const auto half_trap = [](const char* lower, const char* state) {
    return state_error(
        walled("-psi_xx/2 + x^2/2*psi", lower, "psi = 0", state, {"domain.x=[0, 9]"}));
  };
  EXPECT_LT(half_trap("psi = 0", "2*pi^-0.25*x*exp(-x^2/2)"), 1e-8);
  EXPECT_LT(half_trap("psi_x = 0", "sqrt(2)*pi^-0.25*exp(-x^2/2)"), 1e-8);
}

TEST(GroundState, HealsFromAHardWallAsADarkSolitonDoes) {
  EXPECT_LT(state_error(walled("-psi_xx/2 + abs(psi)^2*psi", "psi = 0", "psi_x = 0", "tanh(x)",
                               {"domain.x=[0, 15]", "initial.psi='ground_state(14)'"})),
            1e-8);
}

TEST(GroundState, TakesWallsAlongEachAxis) {
  const auto box = [](const char* along_y, const char* state) {
    return state_error(
        walled("-psi_xx - psi_yy", "psi = 0", "psi = 0", state, {"domain.y=[0, 2]", along_y}));
  };
  EXPECT_LT(
      box("boundary.y={lower=['psi_y = 0'], upper=['psi = 0']}", "sqrt(2)*sin(pi*x)*cos(pi*y/4)"),
      1e-8);
  EXPECT_LT(box("boundary.y.periodic=true", "sin(pi*x)"), 1e-8);
}

TEST(GroundState, IsTheFreeDropletWellInsideAnyWallsAndDoesNotWrapAround) {
  for (const char* wall : {"psi = 0", "psi_x = 0", "psi_x = i*psi"}) {
    EXPECT_LT(state_error(walled("-psi_xx/2 + (abs(psi)^2 - abs(psi))*psi", wall, wall,
                                 "0.45/(1 + sqrt(0.325)*cosh(sqrt(0.3)*(x - 38)))",
                                 {"domain.x=[-40, 40]",
                                  "initial.psi='ground_state(4/3*(atanh_of(sqrt(0.675)) - "
                                  "sqrt(0.675)), x - 38)'",
                                  "functions={'atanh_of(s)'='log((1 + s)/(1 - s))/2'}"})),
              1e-7)
        << wall;
  }
}

TEST(GroundState, IsRefusedWhereItReachesAnotherKindOfWall) {
  for (const char* wall : {"psi = 1", "psi_x = 2*psi"}) {
    EXPECT_THAT(state_refusal(walled("-psi_xx", wall, "psi = 0", "0")),
                testing::HasSubstr("reaches the walls in x"));
  }
}

TEST(GroundState, TakesARealFirstDerivative) {
  EXPECT_LT(state_error(walled("-psi_xx + 2*psi_x", "psi = 0", "psi = 0",
                               "2*sqrt((1 + pi^2)/(exp(2) - 1))/pi*exp(x)*sin(pi*x)")),
            1e-7);
}

TEST(GroundState, OfAGasThatHardlyAttractsIsHeldByItsWalls) {
  EXPECT_LT(state_error(
                walled("-psi_xx - 1e-6*abs(psi)^2*psi", "psi = 0", "psi = 0", "sqrt(2)*sin(pi*x)")),
            1e-7);
}

TEST(GroundState, IsRefusedWhereItWouldFlow) {
  EXPECT_THAT(state_refusal(walled("-psi_xx + i*psi_x", "psi = 0", "psi = 0", "0")),
              testing::HasSubstr("makes the state flow"));
}

TEST(GroundState, NamesThePlaceOfASingularTerm) {
  for (const char* hamiltonian : {"-psi_xx - 2/x*psi_x", "-psi_xx - psi/x"}) {
    EXPECT_THAT(state_refusal(walled(hamiltonian, "psi_x = 0", "psi = 0", "0")),
                testing::HasSubstr("not finite at x = 0;"));
  }
}

TEST(GroundState, IsRefusedForAnotherKindOfEquation) {
  EXPECT_THAT(message_of([] { start_of(shipped("classic/kdv", {"initial.u=ground_state(1)"})); }),
              testing::HasSubstr("needs complex fields"));
}

}  // namespace
}  // namespace tppinn::test
