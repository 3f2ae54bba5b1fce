#include "tppinn/reference/spectral.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "reference/problems.hpp"

namespace tppinn::test {
namespace {

using testing::HasSubstr;

double error_of(const problem::Config& config) {
  const auto request = request_for(config.problem);
  const auto solution =
      reference::solve_spectral(config.problem, {request}, comm::Communicator::self());
  return mismatch(solution.answers.front(), reference::sample_exact(config.problem, request));
}

std::string refusal(const problem::Config& config) {
  return message_of<reference::NotApplicable>([&] {
    reference::solve_spectral(config.problem, {request_for(config.problem)},
                              comm::Communicator::self());
  });
}

TEST(Spectral, FollowsTheExactMovingDroplet) { EXPECT_LT(error_of(moving_droplet()), 1e-10); }

TEST(Spectral, FollowsACoherentStateIn3D) { EXPECT_LT(error_of(trapped_3d()), 1e-9); }

TEST(Spectral, IsOfFourthOrderInTime) {
  const auto config = moving_droplet();
  const auto request = request_for(config.problem);
  const Tensor exact = reference::sample_exact(config.problem, request);
  for (const auto scheme : {reference::Scheme::Exponential, reference::Scheme::IntegratingFactor}) {
    const auto error = [&](Index steps) {
      const auto solution = reference::solve_spectral_at(
          config.problem, {request}, comm::Communicator::self(), {512, steps, scheme});
      return mismatch(solution.answers.front(), exact);
    };
    EXPECT_NEAR(std::log2(error(100) / error(200)), 4, 0.15);
  }
}

TEST(Spectral, KnowsItsOwnError) {
  auto config = moving_droplet();
  config.problem.reference.tolerance = 1e-6;
  const auto request = request_for(config.problem);
  const auto solution =
      reference::solve_spectral(config.problem, {request}, comm::Communicator::self());
  const Tensor exact = reference::sample_exact(config.problem, request);
  EXPECT_LE(solution.error, 1e-6);
  EXPECT_LE(solution.answers.front().sub(exact).norm().div(exact.norm()).item<double>(),
            solution.error);
}

TEST(Spectral, TakesSecondOrderInTime) {
  EXPECT_LT(error_of(periodic("u_tt = u_xx - 3*u", "cos(x - 2*t)", {"initial.u_t='2*sin(x)'"})),
            1e-9);
  EXPECT_LT(error_of(periodic("u_tt + u_xxxx - u_xxtt = 0", "cos(x - t/sqrt(2))",
                              {"initial.u_t='sin(x)/sqrt(2)'"})),
            1e-9);
}

TEST(Spectral, TakesMixedTerms) {
  EXPECT_LT(error_of(periodic("u_t - u_xxt + u_x + u*u_x = sin(2*x - t)/2", "sin(x - t/2)")), 1e-9);
}

TEST(Spectral, TakesCoefficientsThatVaryEvenOnTheHighestDerivatives) {
  EXPECT_LT(error_of(periodic("u_t = (2 + cos(x))*u_xx + (1 + cos(x))*u", "exp(-t)*sin(x)")), 1e-9);
  EXPECT_LT(error_of(periodic("(2 + cos(x))*u_t = u_xx - (1 + cos(x))*u", "exp(-t)*sin(x)")), 1e-9);
}

TEST(Spectral, TakesATrapAndAnAbsorber) {
  EXPECT_LT(error_of(periodic("i*u_t = -u_xx/2 + x^2/2*u - i*u/10", "exp(-x^2/2 - i*t/2 - t/10)",
                              {"pde.fields.u=complex", "domain.x=[-10, 10]"})),
            1e-9);
}

TEST(Spectral, LandsOnABreak) {
  EXPECT_LT(error_of(periodic("u_t = u_xx - step(t - 0.33)*u", "exp(-t - max(t - 0.33, 0))*sin(x)",
                              {"domain.breaks=[0.33]"})),
            1e-9);
}

/// That the answer is right to 1e-6, and no further off than the solver says.
void expect_right_and_honest(problem::Config config, Index times = 6) {
  config.problem.reference.tolerance = 1e-6;
  auto request = request_for(config.problem);
  request.grid.axes[expr::T] = problem::evenly_spaced(config.problem.domain.time(), times, false);
  const auto solution =
      reference::solve_spectral(config.problem, {request}, comm::Communicator::self());
  const Tensor exact = reference::sample_exact(config.problem, request);
  EXPECT_LE(solution.error, 1e-6);
  EXPECT_LE(solution.answers.front().sub(exact).norm().div(exact.norm()).item<double>(),
            std::max(solution.error, 1e-12));
}

/// With `pulse(t)`, which is 1/width from t = 0.3 for that long, and `dose(t)`, its integral.
problem::Config pulsed(const std::string& equation, const std::string& solution,
                       const std::string& width, std::vector<std::string> overrides = {}) {
  overrides.push_back(fmt::format("domain.breaks=[0.3, '0.3 + {}']", width));
  overrides.push_back(
      fmt::format("functions={{'pulse(t)'='step(t - 0.3)*step(0.3 + {0} - t)/{0}', "
                  "'dose(t)'='min(max(t - 0.3, 0)/{0}, 1)'}}",
                  width));
  return periodic(equation, solution, overrides);
}

TEST(Spectral, RefinesAPulseThatIsShorterThanAStep) {
  for (const std::string phase : {"0.5", "2", "100"}) {
    SCOPED_TRACE(phase);
    expect_right_and_honest(pulsed("i*u_t + u_xx = (" + phase + "*pulse(t) + abs(u)^2)*u",
                                   "exp(i*(x - 2*t - " + phase + "*dose(t)))", "1e-5",
                                   {"pde.fields.u=complex"}));
  }
}

TEST(Spectral, RefinesTheGridForWhatAPulseImprints) {
  expect_right_and_honest(pulsed("i*u_t = 30*cos(x)*pulse(t)*u", "exp(-30*i*cos(x)*dose(t))",
                                 "1e-4", {"pde.fields.u=complex"}));
}

TEST(Spectral, TakesAPulseOfAdvectionOrOfASource) {
  expect_right_and_honest(pulsed("u_t + 3*pulse(t)*u_x = 0", "sin(x - 3*dose(t))", "1e-4"));
  expect_right_and_honest(pulsed("u_t = pulse(t)*(9*cos(9*dose(t)) + 1e2*(sin(9*dose(t))^3 - u^3))",
                                 "sin(9*dose(t))", "1e-2"));
}

TEST(Spectral, BelievesALeapInSizeThatShorterStepsConfirm) {
  // The first grid, of 64 points, has this source's zeros for its points.
  expect_right_and_honest(periodic("u_t = 100*sin(32*x)", "sin(x) + 100*t*sin(32*x)"));
}

TEST(Spectral, TakesAStrongSmoothPulseForNoBlowUp) {
  expect_right_and_honest(
      periodic("i*u_t + u_xx = (2e4*sech((t - 0.7)/2e-3)^2 + abs(u)^2)*u",
               "exp(i*(x - 2*t - 40*(1 + tanh((t - 0.7)/2e-3))))", {"pde.fields.u=complex"}),
      101);
}

TEST(Spectral, FindsABlowUpAfterAPulseAndWithinOne) {
  EXPECT_THAT(refusal(pulsed("u_t = u_xx + u^2 - 0.2*pulse(t)*u^2", "2", "1e-3")),
              HasSubstr("blows up near t = 0.7"));
  EXPECT_THAT(refusal(pulsed("u_t = u_xx + pulse(t)*u^2", "2", "0.02")),
              HasSubstr("blows up near t = 0.31"));
}

TEST(Spectral, RefinesBetweenTimesThatAreCloserThanTheSteps) {
  auto config = periodic("u_t = 100*cos(100*t)*sin(x)", "sin(100*t)*sin(x) + 100*sin(x)");
  config.problem.reference.tolerance = 1e-12;
  const auto sparse = request_for(config.problem);
  auto dense = sparse;
  dense.grid.axes[expr::T] = problem::evenly_spaced({0, 1}, 501, false);
  const auto solution =
      reference::solve_spectral(config.problem, {sparse, dense}, comm::Communicator::self());
  EXPECT_LT(mismatch(solution.answers.back(), reference::sample_exact(config.problem, dense)),
            1e-11);
}

TEST(Spectral, TakesACoefficientOnItsSideOfABreakThatAnOutputJustMisses) {
  for (const char* miss : {"2e-16", "3e-13", "-3e-13"}) {
    const auto config = periodic(fmt::format("u_t = step(t - (0.4 + {}))*sin(x)", miss),
                                 fmt::format("(1 + max(t - (0.4 + {}), 0))*sin(x)", miss),
                                 {fmt::format("domain.breaks=['0.4 + {}']", miss)});
    const auto request = request_for(config.problem);
    const auto solution = reference::solve_spectral_at(config.problem, {request},
                                                       comm::Communicator::self(), {64, 5});
    EXPECT_LT(mismatch(solution.answers.front(), reference::sample_exact(config.problem, request)),
              1e-13)
        << miss;
  }
}

TEST(Spectral, TakesTwoDimensions) { EXPECT_LT(error_of(plane_wave_2d()), 1e-9); }

TEST(Spectral, SaysWhyItDoesNotApply) {
  EXPECT_EQ(refusal(shipped("classic/burgers")), "x is not periodic");
  EXPECT_THAT(refusal(periodic("u_t = -u_xx", "sin(x)")), HasSubstr("ill-posed"));
  EXPECT_THAT(
      refusal(periodic("u_tt = u_xx + 3*diff(u^2, x, 2) + u_xxxx", "sin(x)", {"initial.u_t=0"})),
      HasSubstr("ill-posed"));
  EXPECT_THAT(refusal(periodic("u_t = u_xx + u^2", "2")), HasSubstr("blows up near t = 0.5"));
  EXPECT_THAT(refusal(periodic("u_t^3 + u_t = u_xx", "sin(x)")),
              HasSubstr("cannot be solved for u_t"));
}

TEST(Spectral, KeepsASavedAnswerOnlyForItsPurpose) {
  const ScratchFile file(comm::Communicator::self());
  reference::SpectralOptions options{.file = file.path, .purpose = "one"};
  const auto solve = [&](const char* solution) {
    const auto config = periodic("u_t = u_xx", solution);
    return reference::solve_spectral(config.problem, {request_for(config.problem)},
                                     comm::Communicator::self(), options)
        .answers.front();
  };
  const Tensor first = solve("exp(-t)*sin(x)");
  EXPECT_TRUE(solve("2*exp(-t)*sin(x)").equal(first));
  options.purpose = "another";
  EXPECT_LT(mismatch(solve("2*exp(-t)*sin(x)"), first.mul(2)), 1e-14);
}

TEST(Spectral, ResumesToTheSameBits) {
  const auto config = moving_droplet();
  const auto request = request_for(config.problem);
  const auto ranks = comm::Communicator::self();
  const ScratchFile file(comm::Communicator::self());
  reference::SpectralOptions options{.file = file.path};
  int asked = 0;
  options.pause = [&] {
    return ++asked % 20 == 0 ? reference::Pause::SaveAndStop : reference::Pause::None;
  };

  int stops = 0;
  Tensor answer;
  while (!answer.defined()) {
    const auto solve = [&] {
      answer = reference::solve_spectral(config.problem, {request}, ranks, options).answers.front();
    };
    if (!message_of<Interrupted>(solve).empty()) ++stops;
  }
  EXPECT_GT(stops, 2);
  EXPECT_TRUE(
      answer.equal(reference::solve_spectral(config.problem, {request}, ranks).answers.front()));
}

}  // namespace
}  // namespace tppinn::test
