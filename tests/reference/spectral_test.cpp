#include "tppinn/reference/spectral.hpp"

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

TEST(Spectral, ResumesToTheSameBits) {
  const auto config = moving_droplet();
  const auto request = request_for(config.problem);
  const auto ranks = comm::Communicator::self();
  reference::SpectralOptions options;
  io::Archive saved;
  options.save = [&](const io::Archive& progress) { saved = progress; };
  int asked = 0;
  options.pause = [&] {
    return ++asked % 20 == 0 ? reference::Pause::SaveAndStop : reference::Pause::None;
  };

  int stops = 0;
  Tensor answer;
  for (; !answer.defined(); options.resume = saved) {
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
