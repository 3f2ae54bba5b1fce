#include "tppinn/network/evaluate.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/ones.h>

#include "network/series.hpp"
#include "tppinn/network/tile.hpp"

namespace tppinn::network {
namespace {

Tensor evaluate_patch(const compute::Device& device, const Architecture& architecture,
                      const Tensor& weights, const Formula& formula, const Tensor& points) {
  TileShape shape;
  shape.make_room_for(formula);
  const Index count = points.size(1);
  const Index padded = compute::round_up(count, compute::granule);
  const Index capacity =
      std::min(padded, device.tile_points(shape.bytes_per_point(architecture, sizeof(double))));
  const Tensor stored =
      at::cat({points.slice(0, 0, expr::axis_count), at::ones({1, count}, points.options()),
               points.slice(0, expr::axis_count)})
          .to(device.options());
  const Tensor values = device.scratch(formula.count, padded, at::kDouble);
  device.on_each_worker([&](int worker) {
    Tile<double> tile(device, architecture, shape, capacity);
    for (Index first = worker * capacity; first < count; first += device.workers() * capacity) {
      const Index valid = std::min(capacity, count - first);
      const auto lanes = tile.begin(formula, valid);
      device.backend<double>().launch(compute::LoadPoints{.extent = {lanes.rows, tile.lanes()},
                                                          .points = lanes,
                                                          .stored = compute::view<double>(stored),
                                                          .first = first,
                                                          .valid = valid});
      tile.embed();
      tile.evaluate(weights.const_data_ptr<double>(),
                    compute::view<double>(values).slice_columns(first, tile.lanes()));
    }
  });
  return values.narrow(1, 0, count).cpu();
}

}  // namespace

Tensor evaluate(const compute::Device& device, const Model& model,
                std::span<const expr::Real> expressions, const Tensor& points) {
  const Architecture& architecture = model.architecture;
  if (architecture.is_series()) return evaluate_series(device, model, expressions, points);
  const Tensor weights = model.parameters.to(device.options());
  const Tensor values = at::empty({std::ssize(expressions), points.size(1)}, at::kDouble);
  const std::vector<Tensor> members = architecture.partition().sort(points);
  for (Index patch = 0; patch < std::ssize(members); ++patch) {
    if (members[patch].numel() == 0) continue;
    const Formula formula(device, architecture, expressions, {patch});
    values.index_copy_(1, members[patch],
                       evaluate_patch(device, architecture, weights, formula,
                                      points.index_select(1, members[patch])));
  }
  return values;
}

Tensor evaluate(const compute::Device& device, const Model& model,
                std::span<const expr::Symbol> fields, const Tensor& points) {
  expr::Graph graph;
  std::vector<expr::Real> expressions;
  for (const expr::Symbol& field : fields) expressions.push_back(graph.variable(field));
  return evaluate(device, model, expressions, points);
}

}  // namespace tppinn::network
