#include "tppinn/optimize/damped_system.hpp"

#include "support/fixtures.hpp"

namespace tppinn::test {
namespace {

/// The first entry of the solution for a diagonal matrix, whose other entry rounding has made
/// negative.
double inverse_of(double entry) {
  const auto vector = [](double first, double second) {
    return compute::to_tensor(std::vector{first, second});
  };
  const loss::Gram gram{.whole = vector(entry, -5e-7).diag()};
  return optimize::solve_gently(alone(), gram, vector(1e-14, 1e-14), {vector(1, 0)})
      .front()[0]
      .item<double>();
}

TEST(SolveGently, RaisesTheDampingWhereThatDoesNotMatter) { EXPECT_NEAR(inverse_of(1), 1, 1e-5); }

TEST(SolveGently, GivesNoSolutionThatRaisedDampingHasShrunk) {
  EXPECT_TRUE(std::isnan(inverse_of(1e-8)));
}

}  // namespace
}  // namespace tppinn::test
