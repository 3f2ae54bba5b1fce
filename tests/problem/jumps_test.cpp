#include <fmt/format.h>
#include <gmock/gmock.h>

#include "support/fixtures.hpp"

namespace tppinn::test {
namespace {

using testing::HasSubstr;

constexpr const char* plate = R"toml(
domain = { x = [-1, 1], y = [0, 1], t = [0, 2] }
functions."slope(s)" = "diff(step(s), s)"
functions."shifted(s)" = "diff(s*slope(s + 5), s)"
functions."bend(f)" = "f_xx"
pde.fields = { u = "real", psi = "complex" }
pde.equations = ["u_t = u_xx", "i*psi_t = psi_xx"]
initial = { u = "abs(x) + step(x - 0.5)", psi = 1 }
boundary.x = { lower = ["u = 0", "psi = 0"], upper = ["u = 0", "psi = 0"] }
boundary.y.periodic = true
)toml";

std::string error_with(const std::vector<std::string>& overrides) {
  return message_of([&] { written(plate, overrides); });
}

std::string error_in_probe(const std::string& text) {
  return error_with({fmt::format("observables.probe='{}'", text)});
}

TEST(Jumps, ADerivativeThatWouldDropADeltaIsRefused) {
  for (const char* text :
       {"diff((1 + 9*step(x - 0.3))*u_x, x)", "diff(abs(x), x, 2)", "diff(min(x, y), y, 2)",
        "diff(max(u, 0), x, 2)", "diff(abs(u)*u, x, 3)", "diff(step(t - 1)*u, t)",
        "diff(step(x - t), t)", "diff(x/abs(x), x)", "diff(sqrt(x^2), x, 2)", "bend(abs(u))",
        "slope(x - 0.2)", "shifted(x - 5)", "diff(i*step(x)*psi, x)", "diff(step(u - 1500), x)",
        "diff(step(abs(psi)^2 - 1e19), x)", "diff(u + 1e-12*step(x)*u_x, x)",
        "diff(step(1e-5 - abs(x - 0.123)), x)",
        "diff(step(1e-8 - (x - 0.123)^2 - (y - 0.456)^2), x)",
        "diff(step(x - 0.1)*step(0.101 - x)*step(y - 0.7)*step(0.701 - y), x)"}) {
    EXPECT_THAT(error_in_probe(text), HasSubstr("would drop a delta")) << text;
  }
  EXPECT_THAT(
      error_in_probe("1 + diff(step(x - 0.3), x)"),
      testing::AllOf(HasSubstr("jumps at x = 0.3;"), HasSubstr("tanh"), HasSubstr("(column 5)")));
}

TEST(Jumps, ADerivativeThatDropsNothingIsTaken) {
  for (const char* text : {"diff(x*step(x), x)",
                           "diff(step(t - 1)*u_x, x)",
                           "diff(step(x - 2)*u, x)",
                           "diff(abs(y), y, 2)",
                           "diff(abs(psi)^2, x, 4)",
                           "diff(abs(psi)*psi, x, 2)",
                           "diff(abs(u)*u, x, 2)",
                           "diff(abs(u)^3, x, 3)",
                           "diff(abs(1 + u^2), x, 3)",
                           "diff(abs(2 + sin(9*x)), x, 2)",
                           "diff(abs(1 - cos(u)), x, 2)",
                           "diff(abs(x^2), x, 4)",
                           "diff(max(u - u_x, 0)^2, x, 2)",
                           "diff(abs(exp(u) - 1), x)",
                           "diff(min(x, 3), x, 2)",
                           "diff(step(x) + step(-x), x)",
                           "diff(step(x - 0.3)*sin(x - 0.3)^2, x, 2)",
                           "diff(sqrt(max(x, 0)), x)",
                           "diff(sqrt(x^2 + y^2), x, 2)",
                           "diff(sqrt(1 + x^2), x, 3)",
                           "diff(step(x)*step(t - 3), x)",
                           "slope(x + 4)",
                           "shifted(x)"}) {
    EXPECT_EQ(error_in_probe(text), "") << text;
  }
}

TEST(Jumps, CountOnlyWhereTheExpressionHolds) {
  const auto upper = [](const std::string& left) {
    return error_with({fmt::format("boundary.x.upper=['{} = 0', 'psi = 0']", left)});
  };
  EXPECT_EQ(upper("diff((1 + step(x))*u, x)"), "");
  EXPECT_THAT(upper("u + diff(step(x - t), x)"), HasSubstr("jumps at x = 1, t = 1;"));
  EXPECT_EQ(error_with({"initial.u='diff(step(t - 1), t)'"}), "");
  EXPECT_THAT(error_with({"initial.u='diff(step(x - t), t)'"}), HasSubstr("would drop a delta"));
}

TEST(Jumps, OfAnExactSolutionMayNotPassThroughADerivativeTakenFromIt) {
  const auto taking = [](const std::string& names, const std::string& exact) {
    return error_with({fmt::format("reference={{kind='exact', psi=1, u='{}'}}", exact),
                       fmt::format("boundary.x.from_reference=[{}]", names)});
  };
  EXPECT_EQ(taking("'u'", "step(x - t)"), "");
  EXPECT_EQ(taking("'u_x'", "step(x - t/4)"), "");
  EXPECT_THAT(taking("'u_x'", "step(x - t)"), HasSubstr("would drop a delta"));
}

TEST(Jumps, AnUnknownThatMovesOneCannotBeLearned) {
  const auto with_source = [](const std::string& source) {
    return error_with(
        {"unknowns.a=0.5",
         fmt::format("pde.equations=['u_t = u_xx + {}', 'i*psi_t = psi_xx']", source)});
  };
  EXPECT_THAT(with_source("step(x - a)"), HasSubstr("'a' cannot be learned: it moves a jump"));
  EXPECT_THAT(error_with({"unknowns.a=0.5", "initial.u='step(a - x)'"}), HasSubstr("moves a jump"));
  for (const char* source : {"a*step(x)", "max(x - a, 0)", "(x - a)*step(x - a)"})
    EXPECT_THAT(with_source(source), HasSubstr("there is no [observations] file")) << source;
}

}  // namespace
}  // namespace tppinn::test
