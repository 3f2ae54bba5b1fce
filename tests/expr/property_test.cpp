// Seeded random expressions, each built as text and as a C++ function side by side.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <complex>
#include <functional>
#include <random>

#include "tppinn/expr/scope.hpp"
#include "tppinn/expr/tape.hpp"

namespace tppinn::expr {
namespace {

using LongComplex = std::complex<long double>;
using Function = std::function<LongComplex(long double x)>;

struct Sample {
  std::string text;
  Function value;
  int binding;  // 0 for a sum, 1 for a product, 2 for a power, 3 for an atom
};

class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  Sample expression(int depth) {
    if (depth == 0) return leaf();
    const Sample a = expression(depth - 1);
    return pick(2) == 0 ? function_of(a) : operation(a, expression(pick(depth)));
  }

  int pick(int count) { return static_cast<int>(random_() % count); }

 private:
  Sample leaf() {
    if (pick(2) == 0) return {"x", [](long double x) { return LongComplex(x); }, 3};
    if (pick(3) == 0) return {"i", [](long double) { return LongComplex(0, 1); }, 3};
    const double number = (1 + pick(16)) / 8.0;
    return {fmt::format("{}", number), [=](long double) { return LongComplex(number); }, 3};
  }

  /// With brackets only where they are needed, so that precedence is put to the test.
  static std::string operand(const Sample& sample, int binding) {
    return sample.binding >= binding ? sample.text : "(" + sample.text + ")";
  }

  Sample operation(const Sample& a, const Sample& b) {
    const Function f = a.value;
    const Function g = b.value;
    switch (pick(6)) {
      case 0: return {a.text + " + " + b.text, [=](auto x) { return f(x) + g(x); }, 0};
      case 1: return {a.text + "-" + operand(b, 1), [=](auto x) { return f(x) - g(x); }, 0};
      case 2: return {operand(a, 1) + "*" + operand(b, 1), [=](auto x) { return f(x) * g(x); }, 1};
      case 3:
        return {operand(a, 1) + " / (2 + abs(" + b.text + ")^2)",
                [=](auto x) { return f(x) / (2 + std::norm(g(x))); }, 1};
      case 4: return {"-" + operand(a, 3) + "^2", [=](auto x) { return -f(x) * f(x); }, 1};
      default: return {operand(a, 3) + " ** 3", [=](auto x) { return f(x) * f(x) * f(x); }, 2};
    }
  }

  // The argument is squeezed into a small disc about 1/2, away from every pole and branch cut.
  Sample function_of(const Sample& a) {
    using Plain = LongComplex (*)(LongComplex);
    static const auto functions = std::to_array<std::pair<const char*, Plain>>(
        {{"sin", [](LongComplex z) { return std::sin(z); }},
         {"cos", [](LongComplex z) { return std::cos(z); }},
         {"tan", [](LongComplex z) { return std::tan(z); }},
         {"sinh", [](LongComplex z) { return std::sinh(z); }},
         {"cosh", [](LongComplex z) { return std::cosh(z); }},
         {"tanh", [](LongComplex z) { return std::tanh(z); }},
         {"exp", [](LongComplex z) { return std::exp(z); }},
         {"log", [](LongComplex z) { return std::log(z); }},
         {"sqrt", [](LongComplex z) { return std::sqrt(z); }},
         {"atan", [](LongComplex z) { return std::atan(z); }},
         {"conj", [](LongComplex z) { return std::conj(z); }},
         {"sech", [](LongComplex z) { return 1.0L / std::cosh(z); }},
         {"abs", [](LongComplex z) { return LongComplex(std::abs(z)); }},
         {"real", [](LongComplex z) { return LongComplex(z.real()); }},
         {"imag", [](LongComplex z) { return LongComplex(z.imag()); }},
         {"1.5^", [](LongComplex z) { return std::pow(1.5L, z); }}});
    const auto [name, plain] = functions.at(pick(functions.size()));
    const Function f = a.value;
    return {fmt::format("{}(0.5 + {}/(4 + abs({})^2))", name, operand(a, 1), a.text),
            [plain, f](auto x) {
              const LongComplex z = f(x);
              return plain(0.5L + (z / (4 + std::norm(z))));
            },
            2};
  }

  std::mt19937 random_;
};

LongComplex evaluate(const std::string& text, double x) {
  Graph graph;
  Scope scope(graph);
  scope.define_coordinate(X, {"x", "domain"});
  const Value value = scope.expression({text, "test"});
  const auto parts =
      Tape(std::array{Symbol::coordinate(X)}, std::array{value.re, value.im}).evaluate({{x}});
  return {parts[0][0], parts[1][0]};
}

TEST(RandomExpressions, EvaluateAsTheirTextSays) {
  for (unsigned seed = 0; seed < 1000; ++seed) {
    const Sample sample = Generator(seed).expression(4);
    const LongComplex expected = sample.value(0.7);
    EXPECT_LE(std::abs(evaluate(sample.text, 0.7) - expected), 1e-12 * (1 + std::abs(expected)))
        << sample.text;
  }
}

TEST(RandomExpressions, HaveTheDerivativesOfFiniteDifferences) {
  constexpr long double h = 2e-4;
  for (unsigned seed = 0; seed < 500; ++seed) {
    const Sample sample = Generator(seed).expression(3);
    const auto f = [&](int n) { return sample.value(0.75L + (n * h)); };
    const LongComplex first = ((8.0L * (f(1) - f(-1))) - (f(2) - f(-2))) / (12 * h);
    const LongComplex second =
        ((16.0L * (f(1) + f(-1))) - (f(2) + f(-2)) - (30.0L * f(0))) / (12 * h * h);
    const long double size = 1 + std::abs(f(0)) + std::abs(first) + std::abs(second);
    EXPECT_LE(std::abs(evaluate("diff(" + sample.text + ", x)", 0.75) - first), 1e-9 * size)
        << sample.text;
    EXPECT_LE(std::abs(evaluate("diff(" + sample.text + ", x, 2)", 0.75) - second), 1e-9 * size)
        << sample.text;
  }
}

TEST(RandomExpressions, WithATypoAreReadOrRefusedWithAColumn) {
  const std::string signs = "()+-*/^,.e_x=1 \xe2";
  int refused = 0;
  for (unsigned seed = 0; seed < 3000; ++seed) {
    Generator generator(seed);
    std::string text = generator.expression(2).text;
    text[generator.pick(static_cast<int>(text.size()))] =
        signs[generator.pick(static_cast<int>(signs.size()))];
    try {
      evaluate(text, 0.5);
    } catch (const InputError& error) {
      EXPECT_NE(std::string(error.what()).find("(column "), std::string::npos) << text;
      ++refused;
    }
  }
  EXPECT_GT(refused, 1000);
}

}  // namespace
}  // namespace tppinn::expr
