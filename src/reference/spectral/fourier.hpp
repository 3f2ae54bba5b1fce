// Real Fourier transforms of a grid that is divided among ranks.
#pragma once

#include <map>

#include "reference/spectral/transform.hpp"
#include "tppinn/comm/communicator.hpp"
#include "tppinn/problem/problem.hpp"

namespace tppinn::reference {

using compute::Index;

/// The grid is a matrix of which each rank has some rows: it transforms along them, trades them
/// for columns with the other ranks, and transforms along those. In 2D the rows run along x. In 1D
/// row r holds every point whose index is r modulo the number of rows, and a twiddle factor
/// between the two transforms makes them one long one.
class Fourier {
 public:
  /// `points` along x and y are powers of two, or 1 along y in 1D.
  Fourier(const problem::Domain& domain, std::array<Index, 2> points, comm::Communicator ranks,
          at::Device place);

  /// The most ranks that can share such a grid.
  static Index most_ranks(std::array<Index, 2> points);

  /// This rank's points, [2, points], on the host.
  [[nodiscard]] const Tensor& coordinates() const { return coordinates_; }
  /// This rank's modes, [2, modes], on the host. Of a mode and its conjugate it may have one.
  [[nodiscard]] const Tensor& wavenumbers() const { return wavenumbers_; }
  /// By mode: what turns `forward` into Fourier coefficients. It is zero at the highest
  /// frequency, whose direction is ambiguous, and for modes that are only padding.
  [[nodiscard]] const Tensor& normalization() const { return normalization_; }

  /// [n, points] to [n, modes] and back. Neither divides by the number of points.
  [[nodiscard]] Tensor forward(const Tensor& values) const;
  [[nodiscard]] Tensor inverse(const Tensor& modes) const;
  /// The same between fixed arrays. The inverse spoils the modes.
  [[nodiscard]] Plan plan(const Tensor& values, const Tensor& modes, Direction direction) const;

  /// The series' values on an even grid of any size, as [n, y, x] on every rank's host.
  [[nodiscard]] Tensor sample(const Tensor& modes, std::array<Index, 2> points) const;
  /// All ranks' modes in an order that does not depend on the ranks, and back.
  [[nodiscard]] Tensor gather(const Tensor& modes) const;
  [[nodiscard]] Tensor scatter(const Tensor& all_modes) const;

 private:
  /// Between [my rows, every rank's columns] and [all rows, my columns].
  [[nodiscard]] Plan plan_trade(const Tensor& my_rows, const Tensor& my_columns,
                                Direction direction) const;
  /// Where each mode, or with `sign` -1 its conjugate, falls in the spectrum of another grid.
  [[nodiscard]] const Tensor& bins(std::array<Index, 2> points, int sign) const;

  comm::Communicator ranks_;
  std::array<Index, 2> points_;
  Index rows_;
  Index length_;   // of a row
  Index columns_;  // that a row's real transform keeps
  Index width_;    // a rank's columns, padded; odd, so that a column spreads over the cache's sets
  Tensor coordinates_, wavenumbers_, normalization_;
  Tensor indices_;        // [2, modes], whole numbers
  Tensor lacks_partner_;  // 1 where the conjugate mode is not kept
  Tensor twiddles_;
  mutable std::map<std::pair<std::array<Index, 2>, int>, Tensor> known_bins_;
};

}  // namespace tppinn::reference
