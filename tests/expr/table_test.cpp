#include "tppinn/expr/table.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

namespace tppinn::expr {
namespace {

double wave(double x) { return std::sin(2 * M_PI * x) + std::cos(4 * M_PI * x); }

/// The largest error of a table of `wave`, rounded to a multiple of `unit`.
double error_of(const Nodes& nodes, double unit) {
  Table table{.axes = {nodes}, .values = {}};
  for (const double x : nodes.places) table.values.push_back(unit * std::round(wave(x) / unit));
  double error = 0;
  for (int n = 0; n <= 1000; ++n)
    error = std::max(error, std::abs(table.at({n / 1000.0}) - wave(n / 1000.0)));
  return error;
}

TEST(Table, NodesThatNearlyMeetNeitherMagnifyRoundingNorLowerTheOrder) {
  for (const double period : {0, 1}) {
    Nodes nodes{.places = {}, .period = period};
    for (int n = 0; n < 25; ++n)
      nodes.places.insert(nodes.places.end(), {n / 25.0, n / 25.0 + 1e-5});
    if (period == 0) nodes.places.push_back(1);
    EXPECT_LT(error_of(nodes, 1e-4), 3e-4);
  }
}

TEST(Table, IsOfHighOrderOnPreciseDataAtRandomNodes) {
  std::mt19937 chance(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat
  Nodes nodes{.places = {0, 1}};
  for (int n = 0; n < 300; ++n) nodes.places.push_back(chance() / 0x1p32);
  std::ranges::sort(nodes.places);
  EXPECT_LT(error_of(nodes, 1e-15), 1e-6);
}

}  // namespace
}  // namespace tppinn::expr
