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
  /// `points` are even; in 1D, a power of two. Up to `fields` are transformed at once.
  Fourier(const problem::Domain& domain, Points points, comm::Communicator ranks, at::Device place,
          Index fields);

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

  /// On one rank: [n, points] to [n, modes] and back. Neither divides by the number of points.
  [[nodiscard]] Tensor forward(const Tensor& values) const;
  [[nodiscard]] Tensor inverse(const Tensor& modes) const;

  /// Plans the work on some of this rank's points, whose values are [fields, points.count].
  using Pointwise = std::function<Plan(const Tensor& values, comm::Range points)>;
  /// Takes the modes `from` to the grid, which spoils them, does the work there, and takes the
  /// first values that it leaves to the modes `to`. A core does all that for a few rows at a time,
  /// so the values never leave its cache.
  [[nodiscard]] Plan plan(const Tensor& from, const Pointwise& work, const Tensor& to) const;

 private:
  /// Between some rows' values and [those rows, columns or more].
  [[nodiscard]] Plan plan_along(const Tensor& values, const Tensor& padded,
                                Direction direction) const;
  /// Between the values of this rank's rows from `first` on, and where a field's columns start
  /// from: its `spectrum`, [rows, width], or its parcels.
  [[nodiscard]] Plan plan_rows(const Tensor& values, Index first, const Tensor& spectrum,
                               Index field, Direction direction) const;
  /// From there to the field's modes, or back.
  [[nodiscard]] Plan plan_columns(const Tensor& spectrum, Index field, Direction direction) const;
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
  Index batch_;    // of rows that go through the grid together
  Tensor values_;  // [fields, their points]
  Tensor twiddles_;
  // With several ranks: those rows' transforms, and each field's sorted by whose they become.
  Tensor buffer_, parcels_;
};

}  // namespace tppinn::reference
