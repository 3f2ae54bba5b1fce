#include "tppinn/chebyshev/mesh.hpp"

#include <ATen/ops/empty.h>
#include <ATen/ops/zeros.h>

#include <cmath>

namespace tppinn::chebyshev {

Mesh::Mesh(comm::Placement placed, network::Partition grid,
           std::array<bool, expr::axis_count> wraps, Terms degrees, std::vector<double> sizes)
    : placement(std::move(placed)),
      partition(std::move(grid)),
      periodic(wraps),
      terms(std::move(degrees)),
      amplitudes(std::move(sizes)),
      mine(placement.ranks.share(partition.count())),
      scratch_(device().workers()) {}

// Rows that are a power of two apart would collide in the cache.
Index Mesh::width() const {
  const Index granules = compute::ceil_div(size(), compute::granule);
  return compute::granule * (granules % 4 == 0 ? granules + 1 : granules);
}

Tensor Mesh::zeros() const { return at::zeros({mine.count, width()}, device().options()); }

std::vector<expr::Axis> Mesh::axes(const std::optional<Face>& face) const {
  std::vector<expr::Axis> spanned;
  for (const expr::Axis axis : expr::all_axes) {
    if (partition.box[axis].length() > 0 && (!face || face->axis != axis)) spanned.push_back(axis);
  }
  return spanned;
}

std::optional<Index> Mesh::neighbour(Index patch, Face face) const {
  const Index count = partition.count(face.axis);
  const Index here = partition.position(patch, face.axis);
  const Index there = here + (face.is_upper ? 1 : -1);
  if (!periodic[face.axis] && (there < 0 || there == count)) return std::nullopt;
  return patch + (partition.stride(face.axis) * (((there + count) % count) - here));
}

std::vector<Index> Mesh::members(const std::optional<Face>& face) const {
  std::vector<Index> found;
  for (Index n = 0; n < mine.count; ++n) {
    if (!face || partition.position(mine.first + n, face->axis) ==
                     (face->is_upper ? partition.count(face->axis) - 1 : 0)) {
      found.push_back(n);
    }
  }
  return found;
}

double Mesh::share(Index patch, const std::optional<Face>& face) const {
  double product = 1;
  for (const expr::Axis axis : expr::all_axes) {
    if (!face || face->axis != axis) product *= partition.share(patch, axis);
  }
  return product;
}

double Mesh::mean_scale(const expr::MultiIndex& order) const {
  double scale = 1;
  for (const expr::Axis axis : axes()) {
    const auto count = static_cast<double>(partition.count(axis));
    scale *= std::pow(2 * count / partition.box[axis].length(), order[axis]);
  }
  return scale;
}

Quadrature Mesh::rule(const std::optional<Face>& face) const {
  Quadrature found = quadrature_for(terms_on(terms, face), axes(face));
  if (face)
    (face->axis == expr::T ? found.times : found.places[face->axis]).fill_(face->is_upper ? 1 : -1);
  return found;
}

Tensor Mesh::frames(const std::vector<Index>& members) const {
  const Tensor all = at::empty({2, expr::axis_count, std::ssize(members)}, at::kDouble);
  auto cells = all.accessor<double, 3>();
  for (Index n = 0; n < std::ssize(members); ++n) {
    const network::Box box = partition.box_of(mine.first + members[n]);
    for (const expr::Axis axis : expr::all_axes) {
      cells[0][axis][n] = box[axis].middle();
      cells[1][axis][n] = box[axis].length() / 2;
    }
  }
  return all.unsqueeze(3);
}

Tensor Mesh::place(const Tensor& points, const std::vector<Index>& members) const {
  const Tensor frame = frames(members);
  return frame[0].addcmul(frame[1], points.unsqueeze(1)).flatten(1);
}

void Mesh::for_each_tile(Index count, Index bytes,
                         const std::function<void(int, Range)>& work) const {
  if (count == 0) return;
  device().on_each_worker([&](int worker) {
    const Range part = Range{0, count}.piece(worker, device().workers());
    const Index tiles = compute::ceil_div(part.count, device().tile_points(bytes));
    for (Index n = 0; n < tiles; ++n) work(worker, part.piece(n, tiles));
  });
}

void* Mesh::reserve(int worker, Slot slot, Index bytes) const {
  Tensor& memory = scratch_[worker][slot];
  if (!memory.defined() || memory.numel() < bytes)
    memory = at::empty({bytes}, device().options(at::kByte));
  return memory.data_ptr();
}

}  // namespace tppinn::chebyshev
