// A stage's box, cut into a grid of patches.
#pragma once

#include "tppinn/compute/tensor.hpp"
#include "tppinn/expr/graph.hpp"

namespace tppinn::network {

using compute::Index;
using Box = std::array<compute::Interval, expr::axis_count>;
using Vector = std::array<double, expr::axis_count>;
/// For each axis, increasing places inside the box.
using Cuts = std::array<std::vector<double>, expr::axis_count>;

/// Cuts in time alone.
inline Cuts in_time(std::vector<double> times) { return {{{}, {}, {}, std::move(times)}}; }

/// Patches are numbered with x fastest, and t slowest.
struct Partition {
  Box box;
  Cuts cuts;

  [[nodiscard]] Index count(expr::Axis axis) const { return std::ssize(cuts[axis]) + 1; }
  [[nodiscard]] Index count() const { return stride(expr::T) * count(expr::T); }
  /// How far apart the numbers of neighbours along an axis are.
  [[nodiscard]] Index stride(expr::Axis axis) const;
  [[nodiscard]] Index position(Index patch, expr::Axis axis) const;

  /// The cuts, with both ends of the box.
  [[nodiscard]] std::vector<double> edges(expr::Axis axis) const;
  [[nodiscard]] Box box_of(Index patch) const;
  /// The patches between two neighbouring edges in time.
  [[nodiscard]] Partition slab(Index position) const;
  /// The patch's part of the box along an axis; one for an absent axis.
  [[nodiscard]] double share(Index patch, expr::Axis axis) const;

  /// Its part of all of space.
  [[nodiscard]] double share_of_space(Index patch) const;
  /// A point on a cut belongs above it, and one outside the box to the nearest patch.
  [[nodiscard]] Index locate(const Vector& point) const;
  /// For each patch, which columns of `points` lie in it. Their first rows are the axes.
  [[nodiscard]] std::vector<Tensor> sort(const Tensor& points) const;
};

/// Cuts that give the piece between `edges[n]` and the next edge `pieces[n]` equal parts, as far
/// as whole numbers allow.
std::vector<double> spread_cuts(const std::vector<double>& edges,
                                const std::vector<double>& pieces);

}  // namespace tppinn::network
