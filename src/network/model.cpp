#include "tppinn/network/model.hpp"

#include <ATen/ops/cat.h>

namespace tppinn::network {

std::vector<Layer> Architecture::layers() const {
  std::vector<Index> widths = hidden;
  widths.push_back(std::ssize(chart.amplitudes));
  std::vector<Layer> layers;
  Layer next{.outputs = 0, .inputs = chart.input_count(), .offset = 0};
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

Model Model::member(const std::vector<double>& constants) const {
  const std::vector<compute::Interval>& ranges = architecture.chart.ranges;
  if (ranges.empty()) return *this;
  std::vector<double> inputs;
  for (std::size_t n = 0; n < ranges.size(); ++n)
    inputs.push_back(2 * (constants.at(n) - ranges[n].middle()) / ranges[n].length());
  inputs.push_back(1);

  const Layer first = architecture.layers().front();
  const Index kept = first.inputs - std::ssize(ranges);
  const Tensor networks = architecture.networks(parameters).cpu();
  const Tensor weights = networks.slice(1, 0, first.size()).unflatten(1, {first.outputs, -1});
  const Tensor biases = weights.slice(2, kept).matmul(compute::to_tensor(inputs).unsqueeze(1));
  Architecture own = architecture;
  own.chart.ranges.clear();
  return {own, at::cat({at::cat({weights.slice(2, 0, kept), biases}, 2).flatten(1),
                        networks.slice(1, first.size())},
                       1)
                   .flatten()};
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
