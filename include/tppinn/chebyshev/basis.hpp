// Products of Chebyshev polynomials on the reference patch, [-1, 1] along every axis.
#pragma once

#include <optional>

#include "tppinn/compute/tensor.hpp"
#include "tppinn/expr/graph.hpp"

namespace tppinn::chebyshev {

using compute::Index;

/// Each product's degrees. With a term, all lower ones are there too, so a series' derivatives are
/// series of the same terms.
using Terms = std::vector<expr::MultiIndex>;

struct Face {
  expr::Axis axis;
  bool is_upper;
};

/// The terms of a series' trace on the face; all of them if there is no face.
Terms terms_on(const Terms& terms, const std::optional<Face>& face);

/// By term: 1 for the last ones along an axis, and 0 for the rest. Those are the terms that lie
/// more along it than along any other, and next to a missing one. A field that is even or odd in
/// space has only every other term, so there the last but one counts too.
std::vector<double> tail_along(const Terms& terms, expr::Axis axis);

/// The terms' values, [terms, n], at points [axes, n].
Tensor basis_at(const Terms& terms, const Tensor& points);

/// An entry of the matrix that takes one series' coefficients to another's.
struct Coupling {
  int to, from;
  double value;
};

/// From a series to its derivative, or to that derivative's trace on a face.
std::vector<Coupling> differentiation(const Terms& terms, const expr::MultiIndex& order,
                                      const std::optional<Face>& face);

}  // namespace tppinn::chebyshev
