// Bounds on an expression of the coordinates over a whole region, by interval arithmetic. Samples
// can step over a narrow feature, and these cannot. They may be too wide, and less so the smaller
// the region is.
#pragma once

#include "tppinn/expr/jumps.hpp"
#include "tppinn/expr/tape.hpp"

namespace tppinn::expr {

class Enclosure {
 public:
  explicit Enclosure(Real expression);

  /// Infinite where nothing can be told, as of a table or across a pole.
  [[nodiscard]] std::pair<double, double> over(const Region& region) const;
  [[nodiscard]] double width(const Region& region) const {
    const auto [lower, upper] = over(region);
    return upper - lower;
  }

 private:
  Tape tape_;
};

/// The one coordinate that an expression depends on, if it depends on nothing else.
std::optional<Axis> sole_coordinate(Real expression);

/// The increasing places inside the region at which such an expression changes sign.
std::vector<double> sign_changes(Real expression, const Region& region);

}  // namespace tppinn::expr
