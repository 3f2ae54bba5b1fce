// How fast the coefficients that vary in time can change the state, which limits an explicit step.
//
// With J the derivative of the rest by the state, a small change in the state follows L + B J (see
// system.hpp). Taking the moduli of the entries, the rate is
//
//     radius(|L| + |B| |J|) - radius(|L|),
//
// of spectral radii, so it depends neither on the fields' units nor on the order in time. J is
// taken on the initial data, at the wavenumber of its features.
#pragma once

#include "reference/spectral/system.hpp"

namespace tppinn::reference {

class Drive {
 public:
  Drive(const problem::Problem& problem, const SplitSystem& system);

  /// From the largest coefficients that samples show within these times. Zero if none varies.
  [[nodiscard]] double rate(const problem::Interval& times) const;

 private:
  /// Where the derivative of an equation's rest by a symbol goes in J.
  struct Entry {
    compute::Index equation, column;
    double factor;  // of the symbol's derivatives in space
  };

  double horizon_;
  std::vector<Entry> entries_;
  std::optional<expr::Tape> slopes_;  // one output for each entry
  std::vector<expr::Column> inputs_;  // the coordinates, then the initial fields there
  Tensor linear_, forcing_;           // |L| and |B|
};

}  // namespace tppinn::reference
