#include "tppinn/expr/spline.hpp"

#include "support/fixtures.hpp"

namespace tppinn::test {
namespace {

using expr::Spline;

Spline through(const std::vector<double>& places, const std::vector<double>& values,
               Spline::Interpolation interpolation = Spline::Interpolation::Auto) {
  return {{.axes = {expr::Nodes{places}}, .values = values}, interpolation, {"f", "f.csv", {"x"}}};
}

Spline sine_on_uneven_nodes(int count) {
  std::vector<double> places;
  std::vector<double> values;
  for (int n = 0; n < count; ++n) {
    places.push_back(6 * (n + (0.3 * std::sin(n * n))) / (count - 1));
    values.push_back(std::sin(places.back()));
  }
  return through(places, values);
}

TEST(Spline, EachDerivativeConvergesAtTheThirdOrderOrBetter) {
  for (int order = 0; order <= 6; ++order) {
    const auto error = [&](const Spline& spline) {
      double worst = 0;
      for (int n = 0; n < 400; ++n) {
        const double x = 1 + (0.01 * n);
        worst = std::max(
            worst, std::abs(spline.at({x}, {order}) - std::sin(x + (order * std::acos(0.0)))));
      }
      return worst;
    };
    const double coarse = error(sine_on_uneven_nodes(16));
    EXPECT_LT(coarse, 0.02) << order;
    EXPECT_LT(error(sine_on_uneven_nodes(64)), coarse / 32) << order;
  }
}

TEST(Spline, IsExactOnACubicInThreeArgumentsHoweverFewItsNodes) {
  const auto cubic = [](double x, double y, double z) { return (x * x * x * y) + (z * z * x); };
  expr::Table table{.axes = {{{{0, 1, 1.5, 3, 4, 7}}, {{-1, 2}}, {{0, 1, 3}}}}, .values = {}};
  for (const double z : table.axes[2].places) {
    for (const double y : table.axes[1].places) {
      for (const double x : table.axes[0].places) table.values.push_back(cubic(x, y, z));
    }
  }
  const Spline spline(table, Spline::Interpolation::Smooth, {"f", "f.csv", {"x", "y", "z"}});
  EXPECT_NEAR(spline.at({5.5, 0.3, 2}), cubic(5.5, 0.3, 2), 1e-11);
  EXPECT_NEAR(spline.at({5.5, 0.3, 2}, {2, 1, 0}), 6 * 5.5, 1e-11);
  EXPECT_NEAR(spline.at({7, 2, 3}, {1, 0, 2}), 2, 1e-11);
}

TEST(Spline, ARampAndAHoldAreStraightLines) {
  const Spline furnace = through({0, 10, 100, 110}, {20, 80, 80, 20});
  EXPECT_DOUBLE_EQ(furnace.at({5}), 50);
  EXPECT_DOUBLE_EQ(furnace.at({55}), 80);
  EXPECT_DOUBLE_EQ(furnace.at({105}, {1}), -6);
  EXPECT_EQ(furnace.corners(0), std::vector({10.0, 100.0}));
  EXPECT_EQ(furnace.range({{{5, 105}}}), std::pair(50.0, 80.0));
  EXPECT_GT(through({0, 10, 100, 110}, {20, 80, 80, 20}, Spline::Interpolation::Smooth).at({55}),
            100);
}

}  // namespace
}  // namespace tppinn::test
