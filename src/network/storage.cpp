#include "tppinn/network/storage.hpp"

#include <ATen/ops/cat.h>
#include <fmt/format.h>

#include <algorithm>

#include "tppinn/problem/plan.hpp"

namespace tppinn::network {
namespace {

std::string layer_name(std::size_t n) { return fmt::format("network/layer{}", n + 1); }

}  // namespace

void store_model(const Model& model, io::Archive& archive) {
  const Architecture& architecture = model.architecture;
  const Chart& chart = architecture.chart;
  std::vector<std::vector<double>> box;
  for (const compute::Interval& side : chart.box) box.push_back({side.lower, side.upper});
  archive.arrays["network/box"] = compute::to_tensor(box);
  archive.arrays["network/periodic"] =
      compute::to_tensor(std::vector<double>(chart.periodic.begin(), chart.periodic.end()));
  archive.arrays["network/amplitudes"] = compute::to_tensor(chart.amplitudes);
  archive.texts["network/activation"] =
      problem::activation_names.at(static_cast<std::size_t>(architecture.activation));
  const auto layers = architecture.layers();
  for (std::size_t n = 0; n < layers.size(); ++n)
    archive.arrays[layer_name(n)] = layers[n].of(model.parameters);
}

Model load_model(const io::Archive& archive) {
  Architecture architecture;
  Chart& chart = architecture.chart;
  const auto box = compute::to_rows(archive.arrays.at("network/box"));
  const auto periodic = compute::to_vector(archive.arrays.at("network/periodic"));
  for (const expr::Axis axis : expr::all_axes) {
    chart.box[axis] = {box.at(axis).at(0), box.at(axis).at(1)};
    chart.periodic[axis] = periodic.at(axis) != 0;
  }
  chart.amplitudes = compute::to_vector(archive.arrays.at("network/amplitudes"));
  const auto& names = problem::activation_names;
  architecture.activation = static_cast<compute::Activation>(
      std::ranges::find(names, archive.texts.at("network/activation")) - names.begin());

  std::vector<Tensor> layers;
  while (archive.arrays.contains(layer_name(layers.size()))) {
    const Tensor& weights = archive.arrays.at(layer_name(layers.size()));
    architecture.hidden.push_back(weights.size(0));
    layers.push_back(weights.flatten());
  }
  architecture.hidden.pop_back();
  return {architecture, at::cat(layers)};
}

}  // namespace tppinn::network
