#include "network/series.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros.h>

#include <algorithm>

#include "tppinn/expr/tape.hpp"
#include "tppinn/network/polynomials.hpp"

namespace tppinn::network {
namespace {

using compute::granule;
using expr::Symbol;

/// The points in the order of their patches, with each patch's padded to whole granules.
struct SortedPoints {
  SortedPoints(const Partition& partition, const Tensor& given) : lanes(given.size(1)) {
    const auto rows = given.accessor<double, 2>();
    std::vector<Index> next(partition.count());
    for (Index n = 0; n < given.size(1); ++n) {
      Vector point{};
      for (const expr::Axis axis : expr::all_axes) point[axis] = rows[axis][n];
      ++next[lanes[n] = partition.locate(point)];
    }
    for (Index patch = 0; patch < partition.count(); ++patch) {
      const Index count = std::exchange(next[patch], std::ssize(patches) * granule);
      patches.insert(patches.end(), compute::ceil_div(count, granule), patch);
    }
    points = at::zeros({expr::axis_count, std::ssize(patches) * granule}, at::kDouble);
    auto sorted = points.accessor<double, 2>();
    for (Index n = 0; n < given.size(1); ++n) {
      lanes[n] = next[lanes[n]]++;
      for (const expr::Axis axis : expr::all_axes) sorted[axis][lanes[n]] = rows[axis][n];
    }
  }

  std::vector<Index> lanes;    // of each given point
  std::vector<Index> patches;  // of each granule
  Tensor points;
};

std::vector<compute::SeriesRun> runs_of(const std::vector<expr::MultiIndex>& degrees) {
  std::vector<compute::SeriesRun> runs;
  for (const expr::MultiIndex& degree : degrees) {
    if (degree.front() == 0) std::ranges::copy(degree, runs.emplace_back().degree);
    ++runs.back().length;
  }
  return runs;
}

std::vector<compute::SeriesDerivative> derivatives_of(const Architecture& architecture,
                                                      const std::vector<Symbol>& fields) {
  const Index row = architecture.layers().back().inputs + 1;
  std::vector<compute::SeriesDerivative> derivatives;
  for (const Symbol& field : fields) {
    compute::SeriesDerivative& derivative = derivatives.emplace_back();
    derivative.offset = static_cast<int>(field.index * row);
    derivative.amplitude = architecture.chart.amplitudes[field.index];
    std::ranges::copy(field.order, derivative.order);
  }
  return derivatives;
}

/// [fields, points], on the host.
Tensor sum_series(const compute::Device& device, const Model& model,
                  const std::vector<Symbol>& fields, const Tensor& points) {
  const Architecture& architecture = model.architecture;
  const Partition partition = architecture.partition();
  const SortedPoints sorted(partition, points);
  std::vector<Box> all_boxes(partition.count());
  for (const Index patch : sorted.patches) all_boxes[patch] = partition.box_of(patch);
  const auto all_runs = runs_of(architecture.degrees);

  const Tensor places = sorted.points.to(device.options());
  const Tensor patches = device.upload(sorted.patches);
  const Tensor coefficients = architecture.networks(model.parameters).to(device.options());
  const Tensor boxes = device.upload(all_boxes);
  const Tensor runs = device.upload(all_runs);
  const Tensor derivatives = device.upload(derivatives_of(architecture, fields));
  const Tensor values = at::empty({std::ssize(fields), places.size(1)}, device.options());
  device.on_each_worker([&](int worker) {
    const Index first = std::ssize(sorted.patches) * worker / device.workers();
    const Index lanes =
        ((std::ssize(sorted.patches) * (worker + 1) / device.workers()) - first) * granule;
    compute::SumSeries kernel{
        .extent = {values.size(0), lanes},
        .points = compute::view<double>(places).slice_columns(first * granule, lanes),
        .values = compute::view<double>(values).slice_columns(first * granule, lanes),
        .patches = compute::items<Index>(patches) + first,
        .coefficients = compute::view<double>(coefficients),
        .boxes = compute::items<compute::Interval>(boxes),
        .runs = compute::items<compute::SeriesRun>(runs),
        .run_count = static_cast<int>(all_runs.size()),
        .highest = {},
        .derivatives = compute::items<compute::SeriesDerivative>(derivatives)};
    std::ranges::copy(highest_of(architecture.degrees), kernel.highest);
    if (values.size(0) * lanes > 0) device.backend<double>().launch(kernel);
  });
  return values.cpu().gather(1, at::tensor(sorted.lanes).expand({values.size(0), -1}));
}

}  // namespace

Tensor evaluate_series(const compute::Device& device, const Model& model,
                       std::span<const expr::Real> expressions, const Tensor& points) {
  std::vector<Symbol> inputs;
  for (const expr::Real expression : expressions) {
    if (expression.op() == expr::Op::Variable && expression.symbol().is_field())
      inputs.push_back(expression.symbol());
  }
  if (inputs.size() == expressions.size()) return sum_series(device, model, inputs, points);

  inputs = fields_in(expressions);
  auto columns = compute::to_rows(at::cat({sum_series(device, model, inputs, points), points}));
  for (const expr::Axis axis : expr::all_axes) inputs.push_back(Symbol::coordinate(axis));
  for (int n = 0; const double value : model.unknown_values()) {
    inputs.push_back(Symbol::unknown(n++));
    columns.emplace_back(points.size(1), value);
  }
  return compute::to_tensor(expr::Tape(inputs, expressions).evaluate(columns));
}

}  // namespace tppinn::network
