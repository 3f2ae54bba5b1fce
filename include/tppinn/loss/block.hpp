// The one kind of loss term. Equations, initial data, boundary conditions, the interfaces between
// patches and observations are each a block: expressions that should vanish, and points at which to
// take their mean square.
#pragma once

#include <string>

#include "tppinn/network/formula.hpp"

namespace tppinn::loss {

using compute::Index;

enum class Term : std::uint8_t { Pde, Initial, Boundary, Observations };
inline constexpr int term_count = 4;

/// A Latin hypercube. Point n is a function of the key, the draw and n alone, so it is the same
/// at any number of ranks, and nothing is stored.
struct DrawnPoints {
  network::Box box;
  Index count;
  std::uint64_t key;
  bool follows_residual = false;  ///< drawn more densely where the residual is large
  bool crowds_faces = false;      ///< or towards the faces, where polynomials need more points
  double weight = 1;              ///< of all the points together
  /// Of a family's constants, which are the points' data. It views those of a chart.
  std::span<const compute::Interval> ranges{};
};

/// Rows as in `compute::PointRow`; every rank has them all.
struct StoredPoints {
  Tensor rows;
  Index sets = 1;  ///< of equal size, one after another. The draws take them in turn

  [[nodiscard]] Index count() const { return rows.size(1) / sets; }
};

struct ResidualBlock {
  Term term;
  std::vector<expr::Real> residuals;
  std::variant<DrawnPoints, StoredPoints> points;
  network::Sites sites{};
  /// For a block that spans two patches: a number from 0 that it shares with the other's copy. The
  /// copies have the same points, and their residuals differ only in sign.
  Index interface = 0;

  [[nodiscard]] Index point_count() const;
};

/// The points that `draw` gives, on the host: a row for each axis, and the weight. With `odds`,
/// shaped [t, z, y, x], each cell of that grid is drawn in proportion to its odds.
Tensor draw_points(const compute::Device& device, const DrawnPoints& points, std::uint64_t draw,
                   const Tensor& odds = {});

}  // namespace tppinn::loss
