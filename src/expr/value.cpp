#include "tppinn/expr/value.hpp"

#include <limits>
#include <stdexcept>

namespace tppinn::expr {
namespace {

constexpr double max_unrolled_exponent = 64;

Value number(const Value& beside, double value) {
  return Value::real(beside.re.graph->constant(value));
}

Value times_i(const Value& a) { return Value::complex(-a.im, a.re); }

Value polar(Real radius, Real angle) {
  return Value::complex(radius * apply(Op::Cos, angle), radius * apply(Op::Sin, angle));
}

/// Fields vanish at nodes and in their tails, where `rho * log(rho)` must be 0 and not 0 * inf.
Real logarithm(Real a) {
  return apply(Op::Log, a.is_trained() ? a + std::numeric_limits<double>::min() : a);
}

Value integer_power(const Value& base, int exponent) {
  if (exponent < 0) return number(base, 1) / integer_power(base, -exponent);
  if (exponent == 0) return number(base, 1);
  if (exponent % 2 == 1) return base * integer_power(base, exponent - 1);
  // An even power of a modulus is a polynomial: smooth at zero, and free of the root.
  if (const Real a = base.re; !base.is_complex && a.op() == Op::Modulus) {
    return integer_power(Value::real(a.left() * a.left() + a.right() * a.right()), exponent / 2);
  }
  if (const Real a = base.re; !base.is_complex && a.op() == Op::Abs) {
    return integer_power(Value::real(a.left()), exponent);
  }
  return integer_power(base * base, exponent / 2);
}

Value complex_function(Op function, const Value& z) {
  const auto [x, y, is_complex] = z;
  const Value one = number(z, 1);
  switch (function) {
    case Op::Abs: return Value::real(apply(Op::Modulus, x, y));
    case Op::Exp: return polar(apply(Op::Exp, x), y);
    case Op::Log:
      return Value::complex(logarithm(apply(Op::Modulus, x, y)), apply(Op::Atan2, y, x));
    case Op::Sqrt:
      return polar(apply(Op::Sqrt, apply(Op::Modulus, x, y)), 0.5 * apply(Op::Atan2, y, x));
    case Op::Sinh:
      return Value::complex(apply(Op::Sinh, x) * apply(Op::Cos, y),
                            apply(Op::Cosh, x) * apply(Op::Sin, y));
    case Op::Cosh:
      return Value::complex(apply(Op::Cosh, x) * apply(Op::Cos, y),
                            apply(Op::Sinh, x) * apply(Op::Sin, y));
    case Op::Tanh: return apply(Op::Sinh, z) / apply(Op::Cosh, z);
    case Op::Sech: return one / apply(Op::Cosh, z);
    case Op::Sin: return -times_i(apply(Op::Sinh, times_i(z)));
    case Op::Cos: return apply(Op::Cosh, times_i(z));
    case Op::Tan: return -times_i(apply(Op::Tanh, times_i(z)));
    case Op::Atan:
      return times_i(apply(Op::Log, one - times_i(z)) - apply(Op::Log, one + times_i(z))) *
             number(z, 0.5);
    default: throw std::logic_error("not a function of a complex value");
  }
}

}  // namespace

std::vector<Real> Value::parts() const {
  if (is_complex) return {re, im};
  return {re};
}

Value operator-(const Value& a) { return {-a.re, -a.im, a.is_complex}; }

Value operator+(const Value& a, const Value& b) {
  return {a.re + b.re, a.im + b.im, a.is_complex || b.is_complex};
}

Value operator-(const Value& a, const Value& b) {
  return {a.re - b.re, a.im - b.im, a.is_complex || b.is_complex};
}

Value operator*(const Value& a, const Value& b) {
  if (!a.is_complex && !b.is_complex) return Value::real(a.re * b.re);
  return Value::complex(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

Value operator/(const Value& a, const Value& b) {
  if (!a.is_complex && !b.is_complex) return Value::real(a.re / b.re);
  if (b.im.is(0)) return Value::complex(a.re / b.re, a.im / b.re);
  // The square of a divisor such as cosh(400 + i) overflows, so it is first brought near one.
  constexpr double vast = 0x1p600;
  const Real size = vast * apply(Op::Modulus, (1 / vast) * b.re, (1 / vast) * b.im) + 1;
  const Value scaled = Value::complex(b.re / size, -b.im / size);
  const Value modulus = Value::real(apply(Op::Modulus, scaled.re, scaled.im));
  return a / Value::real(size) * (scaled / modulus) / modulus;
}

Value power(const Value& base, const Value& exponent) {
  if (const auto n = exponent.re.constant();
      n && !exponent.is_complex && *n == std::round(*n) && std::abs(*n) <= max_unrolled_exponent) {
    return integer_power(base, static_cast<int>(*n));
  }
  if (!base.is_complex && !exponent.is_complex) {
    return Value::real(apply(Op::Power, base.re, exponent.re));
  }
  return apply(Op::Exp, exponent * apply(Op::Log, Value::complex(base.re, base.im)));
}

Value apply(Op function, const Value& a) {
  if (a.is_complex) return complex_function(function, a);
  return Value::real(function == Op::Log ? logarithm(a.re) : apply(function, a.re));
}

}  // namespace tppinn::expr
