// Real or complex expressions, as pairs of real ones.
#pragma once

#include "tppinn/expr/graph.hpp"

namespace tppinn::expr {

/// Whether a value is complex follows from how it was written, never from the numbers: `sqrt(-1)`
/// is an error and `sqrt(-1 + 0*i)` is i.
struct Value {
  Real re;
  Real im;
  bool is_complex = false;

  static Value real(Real re) { return {re, re.graph->constant(0), false}; }
  static Value complex(Real re, Real im) { return {re, im, true}; }

  /// The real part and, of a complex value, the imaginary part.
  [[nodiscard]] std::vector<Real> parts() const;
};

Value operator-(const Value& a);
Value operator+(const Value& a, const Value& b);
Value operator-(const Value& a, const Value& b);
Value operator*(const Value& a, const Value& b);
Value operator/(const Value& a, const Value& b);
Value power(const Value& base, const Value& exponent);

/// A one-operand function, continued to complex values on its principal branch.
Value apply(Op function, const Value& a);

}  // namespace tppinn::expr
