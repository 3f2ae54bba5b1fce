// One slab of time, cut into patches in space, and the share of them that this rank owns.
#pragma once

#include <functional>

#include "tppinn/chebyshev/quadrature.hpp"
#include "tppinn/comm/placement.hpp"
#include "tppinn/network/partition.hpp"

namespace tppinn::chebyshev {

using comm::Range;

/// Quantities [rows, n] at points [axes, n], on the host.
using Sampler = std::function<Tensor(const Tensor&)>;

/// A rank's *coefficients* are [its patches, `width()`], on its device: each component's terms in
/// turn, in units of its amplitude, and then zeros.
class Mesh {
 public:
  Mesh(comm::Placement placed, network::Partition grid, std::array<bool, expr::axis_count> wraps,
       Terms degrees, std::vector<double> sizes);

  comm::Placement placement;
  network::Partition partition;
  std::array<bool, expr::axis_count> periodic;
  Terms terms;
  std::vector<double> amplitudes;
  Range mine;

  [[nodiscard]] const compute::Device& device() const { return placement.device; }
  /// A patch's coefficients, without and with the padding.
  [[nodiscard]] Index size() const { return std::ssize(amplitudes) * std::ssize(terms); }
  [[nodiscard]] Index width() const;
  [[nodiscard]] Tensor zeros() const;
  /// A view of coefficients as [patches, components, terms].
  [[nodiscard]] Tensor series(const Tensor& coefficients) const {
    return coefficients.narrow(1, 0, size())
        .unflatten(1, {std::ssize(amplitudes), std::ssize(terms)});
  }

  /// Those along which the slab, or a face of it, has a length.
  [[nodiscard]] std::vector<expr::Axis> axes(const std::optional<Face>& face = {}) const;
  /// The patch beyond a face, if there is one.
  [[nodiscard]] std::optional<Index> neighbour(Index patch, Face face) const;
  /// This rank's patches, counted from its first, that lie on a face of the slab; or all of them.
  [[nodiscard]] std::vector<Index> members(const std::optional<Face>& face) const;
  /// The patch's part of the slab, or of that face of it.
  [[nodiscard]] double share(Index patch, const std::optional<Face>& face) const;
  /// What a derivative in the reference coordinates is multiplied by, in a patch of mean size.
  [[nodiscard]] double mean_scale(const expr::MultiIndex& order) const;
  /// The points of the reference patch, or of a face of it.
  [[nodiscard]] Quadrature rule(const std::optional<Face>& face) const;
  /// Those members' middles and half widths, as [2, axes, members, 1], on the host.
  [[nodiscard]] Tensor frames(const std::vector<Index>& members) const;
  /// Reference points [axes, n] in each of those members, as [axes, members * n], on the host.
  [[nodiscard]] Tensor place(const Tensor& points, const std::vector<Index>& members) const;

  /// Calls `work(worker, tile)` on tiles that make up `count` patches, of so many bytes each.
  void for_each_tile(Index count, Index bytes, const std::function<void(int, Range)>& work) const;
  /// Memory of a worker's, which lasts until it asks for the same slot again.
  enum Slot : std::uint8_t {
    Lanes,
    Forms,
    Layers,
    Values,
    Places,
    Results,
    Registers,
    Rows,
    slot_count
  };
  template <class T>
  [[nodiscard]] compute::Matrix<T> scratch(int worker, Slot slot, Index rows, Index columns) const {
    // An odd number of cache lines apart, rows spread over all of the cache's sets.
    constexpr Index line = 64 / sizeof(T);
    const Index stride = (compute::ceil_div(columns, line) | 1) * line;
    return {static_cast<T*>(reserve(worker, slot, rows * stride * sizeof(T))), rows, columns,
            stride};
  }

 private:
  [[nodiscard]] void* reserve(int worker, Slot slot, Index bytes) const;

  mutable std::vector<std::array<Tensor, slot_count>> scratch_;
};

}  // namespace tppinn::chebyshev
