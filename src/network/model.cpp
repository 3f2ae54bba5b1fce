#include "tppinn/network/model.hpp"

#include <ATen/ops/cat.h>

#include <numbers>

namespace tppinn::network {

std::vector<expr::Axis> Chart::input_axes() const {
  std::vector<expr::Axis> axes;
  for (const expr::Axis axis : expr::all_axes) {
    if (box[axis].length() > 0) axes.insert(axes.end(), periodic[axis] ? 2 : 1, axis);
  }
  return axes;
}

std::vector<expr::Real> Chart::inputs(expr::Graph& graph) const {
  std::vector<expr::Real> inputs;
  for (const expr::Axis axis : expr::all_axes) {
    if (box[axis].length() == 0) continue;
    const expr::Real scaled = (2 / box[axis].length()) *
                              (graph.variable(expr::Symbol::coordinate(axis)) - box[axis].middle());
    if (periodic[axis]) {
      inputs.push_back(apply(expr::Op::Cos, std::numbers::pi * scaled));
      inputs.push_back(apply(expr::Op::Sin, std::numbers::pi * scaled));
    } else {
      inputs.push_back(scaled);
    }
  }
  return inputs;
}

std::vector<Layer> Architecture::layers() const {
  std::vector<Index> widths = hidden;
  widths.push_back(std::ssize(chart.amplitudes));
  std::vector<Layer> layers;
  Layer next{.outputs = 0, .inputs = std::ssize(chart.input_axes()), .offset = 0};
  for (const Index width : widths) {
    next.outputs = width;
    if (layers.size() == hidden.size()) next.inputs += std::ssize(degrees);
    layers.push_back(next);
    next = {.outputs = 0, .inputs = width, .offset = next.offset + next.size()};
  }
  return layers;
}

Chart Architecture::chart_of(Index patch) const {
  Chart part = chart;
  part.box = partition().box_of(patch);
  return part;
}

Index Architecture::network_size() const {
  const Layer last = layers().back();
  return last.offset + last.size();
}

Layer Architecture::unknowns() const {
  return {.outputs = std::ssize(chart.unknown_scales),
          .inputs = 0,
          .offset = partition().count() * network_size()};
}

Index Architecture::parameter_count() const { return unknowns().offset + unknowns().size(); }

Tensor Architecture::networks(const Tensor& parameters) const {
  return parameters.narrow(0, 0, unknowns().offset).view({-1, network_size()});
}

std::vector<double> Model::unknown_values() const {
  return compute::to_vector(architecture.unknowns()
                                .of(parameters)
                                .flatten()
                                .cpu()
                                .mul(compute::to_tensor(architecture.chart.unknown_scales)));
}

Model Model::slab(Index position) const {
  const Partition partition = architecture.partition().slab(position);
  const Index patches = partition.count();
  Architecture part = architecture;
  part.chart.box = partition.box;
  part.cuts = partition.cuts;
  return {
      part,
      at::cat({architecture.networks(parameters).narrow(0, position * patches, patches).flatten(),
               architecture.unknowns().of(parameters).flatten()})};
}

}  // namespace tppinn::network
