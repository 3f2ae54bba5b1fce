#include <gmock/gmock.h>

#include <complex>
#include <numbers>

#include "tppinn/expr/calculus.hpp"
#include "tppinn/expr/scope.hpp"
#include "tppinn/expr/tape.hpp"

namespace tppinn::expr {
namespace {

using testing::HasSubstr;
using Complex = std::complex<double>;

class Language : public testing::Test {
 protected:
  Language() {
    scope.define_coordinate(X, {"x", "domain"});
    scope.define_coordinate(T, {"t", "domain"});
    scope.define_field({"psi", "here"}, 0, true);
  }

  Value read(const std::string& text) { return scope.expression({text, "here"}); }
  double number(const std::string& text) { return scope.number({text, "here"}); }

  /// With every symbol at the same value.
  static double at(Real expression, double value) {
    const auto symbols = symbols_in({&expression, 1});
    return Tape(symbols, {&expression, 1})
        .evaluate(std::vector(symbols.size(), Column{value}))[0][0];
  }

  std::string error(const std::string& text) {
    try {
      read(text);
    } catch (const InputError& caught) {
      return caught.what();
    }
    return "";
  }

  Graph graph;
  Scope scope{graph};
};

TEST_F(Language, OperatorsBindAsInMathematics) {
  EXPECT_EQ(number("2 + 3*4"), 14);
  EXPECT_EQ(number("-2^2"), -4);
  EXPECT_EQ(number("2^-1"), 0.5);
  EXPECT_EQ(number("2^3^2"), 512);
  EXPECT_EQ(number("2**3"), 8);
  EXPECT_EQ(number("8/4/2"), 1);
  EXPECT_EQ(number("8 - 4 - 2"), 2);
  EXPECT_EQ(number("1e-1*.5E1"), 0.5);
  EXPECT_EQ(number("step(0) + 2*step(-1) + min(3, 4) + max(3, 4)"), 8);
}

TEST_F(Language, HasAnglesSignsAndTheErrorFunction) {
  EXPECT_DOUBLE_EQ(number("atan2(1, -1)"), 3 * std::numbers::pi / 4);
  EXPECT_DOUBLE_EQ(number("arg(-2*i)"), -std::numbers::pi / 2);
  EXPECT_EQ(number("sign(-3) + 10*sign(0) + 100*sign(0.1)"), 99);
  EXPECT_DOUBLE_EQ(number("erf(0.5)"), 0.5204998778130465);
  EXPECT_DOUBLE_EQ(at(read("diff(erf(x), x)").re, 1),
                   2 / std::sqrt(std::numbers::pi) / std::numbers::e);
  EXPECT_THAT(error("erf(i)"), HasSubstr("needs real values"));
}

TEST_F(Language, LetsUsersNamesWinOverNewerFunctions) {
  scope.define_constant("arg", {"3", "here"});
  scope.define_function("sign(s)", {"2*s", "here"});
  EXPECT_EQ(number("sign(arg)"), 6);
}

TEST_F(Language, SignsPastedFromAPdfAreRead) {
  EXPECT_EQ(number("\u22122\u00d73\u00a0\u2013 1"), -7);
}

TEST_F(Language, ConstantsComeInAnyOrder) {
  scope.define_constant("a", {"2*\u03bc", "here"});
  scope.define_constant("\u03bc", {"f(3)", "here"});
  scope.define_function("f(x)", {"x^2", "here"});
  EXPECT_EQ(number("a + f(f(2))"), 34);
}

TEST_F(Language, TheComplexRootMustBeAskedFor) {
  EXPECT_THAT(error("sqrt(-4)"), HasSubstr("negative"));
  EXPECT_THAT(error("log(-4)"), HasSubstr("negative"));
  EXPECT_THAT(error("(-8)^(1/3)"), HasSubstr("negative"));
  EXPECT_DOUBLE_EQ(number("imag(sqrt(-4 + 0*i))"), 2);
  EXPECT_DOUBLE_EQ(number("imag(sqrt(-(4 + 0*i)))"), 2);
  EXPECT_DOUBLE_EQ(number("imag(log(-1 + 0*i))"), std::numbers::pi);
}

TEST_F(Language, DividesByAComplexNumberWhoseSquareOverflows) {
  const Value ratio = read("exp(x + i) / (1 + exp(x + i))");
  for (const double x : {-3.0, 0.0, 50.0, 400.0, 700.0}) {
    const Complex wanted = 1.0 / (1.0 + std::exp(Complex(-x, -1)));
    EXPECT_NEAR(at(ratio.re, x), wanted.real(), 1e-14) << x;
    EXPECT_NEAR(at(ratio.im, x), wanted.imag(), 1e-14) << x;
  }
  EXPECT_NEAR(at(read("tanh(x + i)").re, 400), 1, 1e-14);
}

TEST_F(Language, DropletTermsHaveFiniteSlopesAtZero) {
  for (const char* text : {"abs(psi)*psi", "abs(psi)^2*log(abs(psi)^2)*psi", "abs(psi)^1.5*psi"}) {
    const Real term = read(text).re;
    EXPECT_EQ(at(term, 0), 0) << text;
    EXPECT_EQ(at(partial(term, Symbol::field(0)), 0), 0) << text;
  }
}

TEST_F(Language, ASuffixAndDiffAreTheSameDerivative) {
  EXPECT_EQ(read("psi_xxt").im, read("diff(diff(psi, t), x, 2)").im);
  EXPECT_EQ(read("psi_tx").re, graph.variable(Symbol::field(0, {1, 0, 0, 1})));
}

TEST_F(Language, DiffWorksOnAParameterThatStandsForAnExpression) {
  scope.define_function("slope(x)", {"diff(x^3, x)", "here"});
  EXPECT_EQ(number("slope(2)"), 12);
  EXPECT_EQ(at(read("slope(2*x - 1)").re, 2), 27);
}

TEST_F(Language, RootSolvesForAConstant) {
  EXPECT_DOUBLE_EQ(number("root(s^2 - 2, s, 0, 2)"), std::numbers::sqrt2);
  EXPECT_THAT(error("root(s^2 + 2, s, 0, 2)"), HasSubstr("no change of sign"));
}

TEST_F(Language, AnErrorMarksItsColumn) {
  EXPECT_EQ(error("2*(x + )"),
            "here: expected a number, a name or '(' (column 8)\n    2*(x + )\n           ^");
  EXPECT_THAT(error("2 x"), HasSubstr("a product needs '*' (column 3)"));
  EXPECT_THAT(error("1 + pis"), HasSubstr("unknown name 'pis'; did you mean"));
  EXPECT_THAT(error("tnah(x)"), HasSubstr("did you mean 'tanh'?"));
  EXPECT_THAT(error("psi_xy"), HasSubstr("(column 6)"));
  EXPECT_THAT(error("x/(1 - 1)"), HasSubstr("division by zero"));
  EXPECT_THAT(error("min(psi, 1)"), HasSubstr("needs real values"));
}

TEST_F(Language, OrderEightIsTheLimit) {
  EXPECT_EQ(error("psi_xxxxxxtt"), "");
  EXPECT_THAT(error("diff(psi_xxxxxxtt, x)"), HasSubstr("order 9; the limit is 8"));
}

TEST_F(Language, HugeAndCircularInputIsRefused) {
  EXPECT_THAT(error(std::string(5000, '(') + "1"), HasSubstr("nested more than 100"));
  EXPECT_THAT(error(std::string(30000, '1')), HasSubstr("the limit is 20000"));
  scope.define_function("loop(x)", {"loop(x) + 1", "here"});
  EXPECT_THAT(error("loop(1)"), HasSubstr("in terms of itself"));
  scope.define_function("f0(x)", {"x", "here"});
  for (int n = 1; n < 60; ++n) {
    const std::string below = "f" + std::to_string(n - 1);
    scope.define_function("f" + std::to_string(n) + "(x)",
                          {below + "(x) + " += below + "(x)", "here"});
  }
  EXPECT_THAT(error("f59(1)"), HasSubstr("too large"));
}

}  // namespace
}  // namespace tppinn::expr
