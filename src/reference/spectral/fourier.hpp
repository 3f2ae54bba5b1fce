// Real Fourier transforms of a grid that is divided among ranks.
#pragma once

#include "reference/spectral/grid.hpp"
#include "reference/spectral/transform.hpp"
#include "tppinn/comm/communicator.hpp"

namespace tppinn::reference {

/// The grid is a matrix of which each rank has some rows: it transforms along them, trades them
/// for columns with the other ranks, and transforms along those. In 3D a row is a plane of constant
/// z, and in 2D a line of constant y. In 1D row r holds every point whose index is r modulo the
/// number of rows, and a twiddle factor between the two transforms makes them one long one.
class Fourier {
 public:
  /// `points` are even; in 1D, a power of two.
  Fourier(const problem::Domain& domain, Points points, comm::Communicator ranks, at::Device place);

  /// The most ranks that can share such a grid.
  static Index most_ranks(Points points);

  [[nodiscard]] const comm::Communicator& ranks() const { return ranks_; }
  /// This rank's points and modes. Of a mode and its conjugate it may have one.
  [[nodiscard]] Index points() const { return ranks_.share(rows_).count * length_; }
  [[nodiscard]] Index modes() const { return rows_ * width_; }

  // These are on the host, and are worked out at each call.

  /// [3, points].
  [[nodiscard]] Tensor coordinates() const;
  /// [3, modes]: the whole waves that fit the box along each axis, with their signs.
  [[nodiscard]] Tensor indices() const;
  [[nodiscard]] Tensor wavenumbers() const;
  /// By mode: what turns `forward` into Fourier coefficients. It is zero at the highest
  /// frequency, whose direction is ambiguous, and for modes that are only padding.
  [[nodiscard]] Tensor normalization() const;
  /// By mode: two if its conjugate is not kept, and else one.
  [[nodiscard]] Tensor multiplicity() const;

  /// [n, points] to [n, modes] and back. Neither divides by the number of points.
  [[nodiscard]] Tensor forward(const Tensor& values) const;
  [[nodiscard]] Tensor inverse(const Tensor& modes) const;
  /// The same between fixed arrays. The inverse spoils the modes.
  [[nodiscard]] Plan plan(const Tensor& values, const Tensor& modes, Direction direction) const;

 private:
  /// The passes from one field's values to `spectrum`, [rows, width], not yet transformed across.
  void plan_rows(const Tensor& values, const Tensor& spectrum, Direction direction,
                 std::vector<Plan>& passes) const;
  /// [3, these * those], from places within a row and across the rows, with a row's `first` axis so
  /// long.
  [[nodiscard]] Tensor by_axis(const Tensor& within, const Tensor& across, Index first,
                               std::array<Index, 2> steps) const;
  [[nodiscard]] Tensor my_columns() const;

  problem::Domain domain_;
  comm::Communicator ranks_;
  Points points_;
  Index rows_;
  Index length_;   // of a row
  Index line_;     // of its first axis
  Index columns_;  // that a row's real transform keeps
  Index width_;    // a rank's columns, padded; odd, so that a column spreads over the cache's sets
  Tensor twiddles_;
  // With several ranks: a few transformed rows, and all of this rank's sorted by whose they become.
  Tensor buffer_, parcels_;
};

}  // namespace tppinn::reference
