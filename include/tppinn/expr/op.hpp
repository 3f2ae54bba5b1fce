// The real scalar operations and the interpreter of a list of them. Host and device code share
// this file: it is the one place that says what each operation computes.
#pragma once

#include <cmath>
#include <cstdint>

#include "tppinn/expr/spline_sum.hpp"

namespace tppinn::expr {

// X(name, value), with `a` and `b` the operands. Binary operations come first.
#define TPPINN_OPERATIONS(X)              \
  X(Add, a + b)                           \
  X(Subtract, a - b)                      \
  X(Multiply, (a * b))                    \
  X(Divide, a / b)                        \
  X(Power, ::pow(a, b))                   \
  X(Modulus, ::sqrt((a * a) + (b * b)))   \
  X(Atan2, ::atan2(a, b))                 \
  X(Min, a < b || a != a ? a : b)         \
  X(Max, a > b || a != a ? a : b)         \
  X(Copy, a)                              \
  X(Negate, -a)                           \
  X(InverseOrZero, a == 0 ? 0.0 : 1 / a)  \
  X(Sqrt, ::sqrt(a))                      \
  X(Abs, ::fabs(a))                       \
  X(Step, a >= 0 ? 1.0 : a < 0 ? 0.0 : a) \
  X(Exp, ::exp(a))                        \
  X(Log, ::log(a))                        \
  X(Sin, ::sin(a))                        \
  X(Cos, ::cos(a))                        \
  X(Tan, ::tan(a))                        \
  X(Sinh, ::sinh(a))                      \
  X(Cosh, ::cosh(a))                      \
  X(Tanh, ::tanh(a))                      \
  X(Sech, 1 / ::cosh(a))                  \
  X(Erf, ::erf(a))                        \
  X(Atan, ::atan(a))

enum class Op : std::uint8_t {
#define TPPINN_NAME(name, value) name,
  TPPINN_OPERATIONS(TPPINN_NAME)
#undef TPPINN_NAME
      Lookup,  ///< in a spline; or in a table, which only the host can do
  Constant,
  Variable,
};

constexpr int arity(Op op) {
  if (op >= Op::Constant) return 0;
  return op >= Op::Copy && op != Op::Lookup ? 1 : 2;
}

/// `registers[result] = op(registers[left], registers[right])`, or `= constant`.
struct Instruction {
  Op op;
  std::int32_t result;
  std::int32_t left;
  std::int32_t right;
  double constant;
  // The rest is of a lookup.
  std::int32_t third = 0;
  std::uint8_t orders[3]{};
  const double* spline = nullptr;  ///< packed
};

/// Runs a program on `lanes` neighbouring points. Register r of lane l is
/// `registers[r * stride + l]`. No instruction's result may be one of its operands.
TPPINN_INLINE void execute(const Instruction* program, int length, double* registers,
                           std::int64_t stride, int lanes) {
  for (int n = 0; n < length; ++n) {
    const Instruction& instruction = program[n];
    double* __restrict__ result = registers + (instruction.result * stride);
    const double* __restrict__ left = registers + (instruction.left * stride);
    const double* __restrict__ right = registers + (instruction.right * stride);
    switch (instruction.op) {
#define TPPINN_CASE(name, value)                     \
  case Op::name:                                     \
    for (int lane = 0; lane < lanes; ++lane) {       \
      const double a = left[lane];                   \
      [[maybe_unused]] const double b = right[lane]; \
      result[lane] = (value);                        \
    }                                                \
    break;
      TPPINN_OPERATIONS(TPPINN_CASE)
#undef TPPINN_CASE
      case Op::Lookup:
        for (int lane = 0; lane < lanes; ++lane) {
          result[lane] =
              spline_sum(instruction.spline, left[lane], right[lane],
                         registers[(instruction.third * stride) + lane], instruction.orders);
        }
        break;
      default:
        const double constant = instruction.constant;
        for (int lane = 0; lane < lanes; ++lane) result[lane] = constant;
    }
  }
}

}  // namespace tppinn::expr
