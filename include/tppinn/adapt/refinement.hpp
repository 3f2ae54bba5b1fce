// Along which axis, and where, an attempt's error comes from; and the cuts that would mend it.
#pragma once

#include "tppinn/adapt/options.hpp"
#include "tppinn/network/model.hpp"
#include "tppinn/problem/scales.hpp"
#include "tppinn/stage/records.hpp"

namespace tppinn::adapt {

/// For each axis, and each strip of patches across it: the squared error that cutting it would cut.
using ErrorIndicators = std::array<std::vector<double>, expr::axis_count>;

/// A patch's error is shared among the axes as the residuals of its polynomials' last terms are:
/// they are large along the axis on which the series has not died away. Without polynomials, time
/// takes it all.
ErrorIndicators apportion(const problem::Scales& scales, const network::Model& model,
                          const stage::LocalError& error);

enum class Outcome : std::uint8_t {
  Met,
  Missed,
  Stubborn,  ///< missed again, and by nearly as much
};

/// Into how many pieces to divide each strip, for their errors to be equal and come to `goal` in
/// all. That can be less than one if the attempt stands.
ErrorIndicators pieces_for(const ErrorIndicators& indicators, double goal, Outcome outcome);

/// Cuts that make those pieces, and at least `fewest`. There are more where it takes more to keep
/// neighbours' widths alike: a front that moves must not run into a far wider patch.
std::vector<double> cuts_for(const std::vector<double>& edges, std::vector<double> pieces,
                             bool is_periodic, double fewest);

/// Even cuts that do as well as those pieces, if they are not many more than `graded`; or else
/// those. Equal patches share a preconditioner, and need fewer iterations.
std::vector<double> even_if_cheap(const std::vector<double>& edges,
                                  const std::vector<double>& pieces, std::vector<double> graded);

}  // namespace tppinn::adapt
