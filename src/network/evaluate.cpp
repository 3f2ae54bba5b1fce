#include "tppinn/network/evaluate.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/ones.h>

#include "tppinn/network/tile.hpp"

namespace tppinn::network {

Tensor evaluate(const compute::Device& device, const Model& model,
                std::span<const expr::Real> expressions, const Tensor& points) {
  const Formula formula(device, model.architecture.chart, expressions);
  TileShape shape;
  shape.make_room_for(formula);
  const Index capacity = device.tile_points(shape.bytes_per_point(model.architecture, 8));

  const Index count = points.size(1);
  const Tensor stored =
      at::cat({points, at::ones({1, count}, points.options())}).to(device.options());
  const Tensor weights = model.parameters.to(device.options());
  const Tensor values =
      device.scratch(formula.count, compute::round_up(count, compute::granule), at::kDouble);
  device.on_each_worker([&](int worker) {
    Tile<double> tile(device, model.architecture, shape, capacity);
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
  return values.narrow(1, 0, count).cpu().contiguous();
}

Tensor evaluate(const compute::Device& device, const Model& model,
                std::span<const expr::Symbol> fields, const Tensor& points) {
  expr::Graph graph;
  std::vector<expr::Real> expressions;
  for (const expr::Symbol& field : fields) expressions.push_back(graph.variable(field));
  return evaluate(device, model, expressions, points);
}

}  // namespace tppinn::network
