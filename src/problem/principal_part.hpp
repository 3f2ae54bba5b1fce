// The order and the principal part of a linear system, after Douglis and Nirenberg. Each equation i
// and each component j get the least weights with
//
//     (the order of any term of component j in equation i) <= d[j] - c[i]
//
// for which the equations can be paired with the components through terms that meet the bound. The
// terms that meet it are principal, and sum(d) - sum(c) is the order of the system.
#pragma once

#include "tppinn/expr/graph.hpp"

namespace tppinn::problem {

/// A derivative of a component, times a number, in one real equation or condition.
struct Term {
  int row;
  expr::Symbol symbol;
  double coefficient = 1;  ///< not finite where it is not known

  bool operator==(const Term&) const = default;
};

/// The terms of the expressions, with a row for each, and coefficients of 1.
std::vector<Term> terms_of(std::span<const expr::Real> expressions);

/// Whether this row has no time derivative.
bool is_constraint(int row, const std::vector<Term>& terms);

/// The degree of the system's determinant in the derivative along `axis`; 0 if it has none.
int system_order(const std::vector<Term>& terms, int components, expr::Axis axis);

/// A time derivative counts as one in space for a wave and as two for heat, and a system may hold
/// both, so these are the terms that are principal at any such rate. Constraints stay whole: a
/// stream function's two conditions also fix the vorticity, through a term of order zero.
std::vector<Term> principal_part(const std::vector<Term>& terms, int components);

}  // namespace tppinn::problem
