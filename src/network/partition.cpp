#include "tppinn/network/partition.hpp"

#include <ATen/ops/tensor.h>

#include <algorithm>
#include <numeric>

namespace tppinn::network {

Index Partition::stride(expr::Axis axis) const {
  Index product = 1;
  for (int below = 0; below < axis; ++below) product *= count(expr::all_axes[below]);
  return product;
}

Index Partition::position(Index patch, expr::Axis axis) const {
  return patch / stride(axis) % count(axis);
}

std::vector<double> Partition::edges(expr::Axis axis) const {
  std::vector all{box[axis].lower};
  std::ranges::copy(cuts[axis], std::back_inserter(all));
  all.push_back(box[axis].upper);
  return all;
}

Box Partition::box_of(Index patch) const {
  Box part = box;
  for (const expr::Axis axis : expr::all_axes) {
    const Index n = position(patch, axis);
    if (n > 0) part[axis].lower = cuts[axis][n - 1];
    if (n + 1 < count(axis)) part[axis].upper = cuts[axis][n];
  }
  return part;
}

Partition Partition::slab(Index position) const {
  Partition part = *this;
  part.box[expr::T] = box_of(position * stride(expr::T))[expr::T];
  part.cuts[expr::T].clear();
  return part;
}

double Partition::share(Index patch, expr::Axis axis) const {
  return count(axis) == 1 ? 1 : box_of(patch)[axis].length() / box[axis].length();
}

double Partition::share_of_space(Index patch) const {
  return share(patch, expr::X) * share(patch, expr::Y) * share(patch, expr::Z);
}

Index Partition::locate(const Vector& point) const {
  Index patch = 0;
  for (const expr::Axis axis : expr::all_axes) {
    patch +=
        stride(axis) * (std::ranges::upper_bound(cuts[axis], point[axis]) - cuts[axis].begin());
  }
  return patch;
}

std::vector<Tensor> Partition::sort(const Tensor& points) const {
  const auto rows = points.accessor<double, 2>();
  std::vector<std::vector<Index>> columns(count());
  for (Index n = 0; n < points.size(1); ++n) {
    columns[locate({rows[expr::X][n], rows[expr::Y][n], rows[expr::Z][n], rows[expr::T][n]})]
        .push_back(n);
  }
  std::vector<Tensor> sorted;
  sorted.reserve(columns.size());
  for (const std::vector<Index>& members : columns)
    sorted.push_back(at::tensor(members, at::kLong));
  return sorted;
}

std::vector<double> spread_cuts(const std::vector<double>& edges,
                                const std::vector<double>& pieces) {
  const double total = std::accumulate(pieces.begin(), pieces.end(), 0.0);
  const Index count = std::max<Index>(1, std::llround(total));
  std::vector<double> cuts;
  std::size_t piece = 0;
  double behind = 0;
  for (Index n = 1; n < count; ++n) {
    const double wanted = total * static_cast<double>(n) / static_cast<double>(count);
    while (behind + pieces[piece] <= wanted) behind += pieces[piece++];
    cuts.push_back(std::lerp(edges[piece], edges[piece + 1], (wanted - behind) / pieces[piece]));
  }
  return cuts;
}

}  // namespace tppinn::network
