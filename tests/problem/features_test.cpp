// Jumps and narrow features, found from expressions.
#include "tppinn/problem/features.hpp"

#include <gmock/gmock.h>

#include "support/fixtures.hpp"
#include "tppinn/chebyshev/quadrature.hpp"
#include "tppinn/problem/grid.hpp"
#include "tppinn/problem/scales.hpp"

namespace tppinn::test {
namespace {

using expr::T;
using expr::X;
using testing::DoubleNear;
using testing::ElementsAre;

problem::Problem heated_by(const std::string& source) {
  return written(R"toml(domain = { x = [0, 100], t = [0, 100] }
    pde = { fields = { u = "real" }, equations = "u_t = u_xx" }
    initial.u = 0
    boundary.x = { lower = "u = 0", upper = "u = 0" })toml",
                 {"pde.equations='u_t = u_xx + " + source + "'"})
      .problem;
}

/// The strip that holds a place, once every feature is resolved.
problem::Interval strip_at(const problem::Problem& problem, expr::Axis axis, double place) {
  const problem::Box& box = problem.domain.box;
  const auto cuts = problem::Features(problem).resolve(box, {}, problem::Axes().set(), 100'000);
  const std::vector<double> edges = problem::edges_of(box[axis], cuts[axis]);
  const auto above = std::ranges::upper_bound(edges, place);
  return {*std::prev(above), *above};
}

double width_at(const problem::Problem& problem, expr::Axis axis, double place) {
  return strip_at(problem, axis, place).length();
}

/// From a place to the nearest of the dozen points that a patch on that side has at least.
double distance_to_points(const problem::Interval& side, double place) {
  double least = INFINITY;
  for (const chebyshev::Node& node : chebyshev::gauss_legendre(12))
    least = std::min(least, std::abs(side.middle() + (node.place * side.length() / 2) - place));
  return least;
}

TEST(Enclosure, HoldsEveryValueThatSamplesFind) {
  for (const char* text :
       {"sin(x*t)^2 - cos(3*x)", "exp(-x^2)*tanh(t - 1)/(1 + x^2)", "x^2.5*sech(t)",
        "max(atan(x - 1), abs(t - 1))*step(x - t)", "log(1 + x) + sqrt(t)*sinh(x)"}) {
    const problem::Problem problem = heated_by(text);
    const auto source = problem.on_initial_data(problem.equations.front());
    const auto [lower, upper] =
        expr::Enclosure(source.front()).over({{{0.5, 2}, {}, {}, {0.2, 3}}});
    const auto points =
        problem::Grid::cell_middles({{{0.5, 2}, {}, {}, {0.2, 3}}}, 10'000).points();
    const auto [least, most] = std::ranges::minmax(problem::evaluate_at(source, points).front());
    EXPECT_TRUE(lower <= least && most <= upper && upper - lower < 5 * (most - least)) << text;
  }
}

TEST(Features, FindJumpsAtFixedCoordinatesHoweverClose) {
  const problem::Problem problem = heated_by("step(t - 11)*step(11.000001 - t) + abs(x^2 - 2)");
  const problem::Features features(problem);
  EXPECT_THAT(features.jumps(problem.domain.box, T), ElementsAre(11, DoubleNear(11.000001, 1e-13)));
  EXPECT_THAT(features.jumps(problem.domain.box, X), ElementsAre(DoubleNear(std::sqrt(2), 1e-14)));
}

TEST(Features, PutPointsWithinThreeWidthsOfAPulseOfAnyShape) {
  for (const char* pulse : {"exp(-(s/w)^2)", "sech(s/w)", "1/(1 + (s/w)^2)", "tanh(s/w)",
                            "max(0, 1 - abs(s)/w)", "(1 + (s/w)^2)^-1.5"}) {
    for (const auto& [axis, name] : {std::pair(X, "x"), {T, "t"}}) {
      std::string text = pulse;
      text.replace(text.find('w'), 1, "1e-5");
      text.replace(text.find(text.find("(s)") == std::string::npos ? "(s/" : "(s)") + 1, 1,
                   std::string("(") + name + " - 63.2187)");
      EXPECT_LT(distance_to_points(strip_at(heated_by(text), axis, 63.2187), 63.2187), 3e-5)
          << text;
    }
  }
}

TEST(Features, FindEachPulseOfATrain) {
  const problem::Problem problem = heated_by("exp(-1e6*sin(t)^2)");
  for (const int n : {1, 17, 31}) EXPECT_LT(width_at(problem, T, n * std::numbers::pi), 0.03);
}

TEST(Features, LeaveSmoothFunctionsAlone) {
  const problem::Problem problem = heated_by("sin(50*t)*exp(-((x - t)/30)^2) + x^3");
  EXPECT_EQ(width_at(problem, X, 50), 100);
  EXPECT_EQ(width_at(problem, T, 50), 100);
}

TEST(Features, ReachAPulseInFewStagesAndPutPointsOnIt) {
  const problem::Problem problem = heated_by("exp(-(x - 37)^2 - ((t - 63.25)/0.01)^2)");
  problem::Box box = problem.domain.box;
  const problem::Features features(problem);
  int stages = 0;
  for (; features.clear_until(box, {}) < 63.25; ++stages)
    box[T].lower = features.clear_until(box, {});
  EXPECT_LT(distance_to_points({box[T].lower, features.clear_until(box, {})}, 63.25), 0.02);
  EXPECT_LT(stages, 6);
}

TEST(Scales, SeeAFlashAndASignalOnAConstant) {
  const problem::Scales flash(heated_by("1e4*exp(-(x - 37)^2 - ((t - 63.25)/1e-4)^2)"));
  // It heats to the root of pi. A scale is an order of magnitude.
  EXPECT_THAT(std::log10(flash.driven().front()), DoubleNear(std::log10(std::numbers::pi) / 2, 1));
  const problem::Scales riding(shipped("classic/kdv", {"initial.u='1e5 + cos(pi*x)'"}).problem);
  EXPECT_LT(riding.amplitudes().front(), 5);
}

}  // namespace
}  // namespace tppinn::test
