// Sums a tensor-product B-spline of three arguments, on the host or on a GPU.
//
// A *packed* spline is one array of numbers, so that it can be copied to any device. It has the
// degree and the number of coefficients along each axis, then each axis's knots, and then the
// coefficients with the first axis fastest.
#pragma once

#include <cstdint>

#include "tppinn/expr/portable.hpp"

namespace tppinn::expr {

/// The B-splines along one axis that are not zero at a place, or their derivatives there (de Boor,
/// A Practical Guide to Splines, chapter 10). Beyond the knots, the end's value holds.
struct SplineBasis {
  static constexpr int highest_degree = 9;

  TPPINN_INLINE SplineBasis(const double* knots, std::int64_t count, int degree, double place,
                            int order)
      : size(degree + 1) {
    const double x = place < knots[0] ? knots[0] : place > knots[count] ? knots[count] : place;
    for (std::int64_t span = count - degree; span > 1; span -= span / 2) {
      if (knots[degree + first + (span / 2)] <= x) first += span / 2;
    }
    const double* above = knots + degree + first + 1;
    values[0] = order > degree ? 0 : 1;
    for (int j = 1; j <= degree; ++j) {
      const bool differentiates = j > degree - order;
      double carry = 0;
      for (int r = 0; r < j; ++r) {
        const double share = values[r] / (above[r] - above[r - j]);
        values[r] = carry + (share * (differentiates ? -j : above[r] - x));
        carry = share * (differentiates ? j : x - above[r - j]);
      }
      values[j] = carry;
    }
  }

  std::int64_t first = 0;  ///< the number of the first of them
  int size;
  double values[highest_degree + 1]{};
};

TPPINN_OUT_OF_LINE double spline_sum(const double* packed, double a, double b, double c,
                                     const std::uint8_t* orders) {
  const double* next = packed + 6;
  const auto count = [&](int axis) { return static_cast<std::int64_t>(packed[3 + axis]); };
  const auto basis = [&](int axis, double place) {
    const auto degree = static_cast<int>(packed[axis]);
    const double* knots = next;
    next += count(axis) + degree + 1;
    return SplineBasis(knots, count(axis), degree, place, orders[axis]);
  };
  const SplineBasis x = basis(0, a);
  const SplineBasis y = basis(1, b);
  const SplineBasis z = basis(2, c);
  double sum = 0;
  for (int k = 0; k < z.size; ++k) {
    for (int j = 0; j < y.size; ++j) {
      const double* row = next + ((((z.first + k) * count(1)) + y.first + j) * count(0)) + x.first;
      double line = 0;
      for (int i = 0; i < x.size; ++i) line += x.values[i] * row[i];
      sum += z.values[k] * y.values[j] * line;
    }
  }
  return sum;
}

}  // namespace tppinn::expr
