// The products of Chebyshev polynomials that a network's last layer takes beside its neurons.
//
// Faint, short waves are nearly out of a small network's reach: its weights must move far to make
// them. The output is linear in these terms' weights, so one Gauss-Newton step finds them.
#pragma once

#include <functional>

#include "tppinn/network/model.hpp"

namespace tppinn::network {

/// Each degree in time with each in space, where in 2D those are the ones within an ellipse. A
/// degree comes after all those below it. None if all are zero.
std::vector<expr::MultiIndex> degrees_within(const expr::MultiIndex& highest);

/// The same within a ball over space and time together, whose norm has the power 1.5. A
/// smooth field's coefficients fall off in about that way, and in three dimensions it keeps a
/// sixth of the box's terms.
std::vector<expr::MultiIndex> degrees_in_ball(const expr::MultiIndex& highest);
/// Of a product of these degrees, in the weight for which the products are orthogonal.
double mean_square_of(const expr::MultiIndex& degree);
expr::MultiIndex highest_of(const std::vector<expr::MultiIndex>& degrees);

std::vector<compute::Recurrence> recurrences(const Architecture& architecture);

/// The polynomials' part of a vector shaped like the parameters: [patches, components,
/// polynomials].
Tensor coefficients(const Architecture& architecture, const Tensor& parameters);

/// The root mean square of the polynomials' part of all the fields together, in the weight for
/// which they are orthogonal.
double size_of_polynomials(const Model& model);

/// Fields [components, n] at points [axes, n].
using Fields = std::function<Tensor(const Tensor&)>;

/// Makes each patch's output its polynomials alone, and those approximate `fields`.
void project(const Architecture& architecture, const Tensor& parameters, const Fields& fields);

}  // namespace tppinn::network
