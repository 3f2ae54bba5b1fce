#include "tppinn/network/storage.hpp"

#include <ATen/ops/cat.h>
#include <fmt/format.h>

#include <algorithm>

#include "tppinn/problem/plan.hpp"

namespace tppinn::network {
namespace {

std::string layer_name(std::size_t n) { return fmt::format("/layer{}", n + 1); }
std::string edges_name(expr::Axis axis) { return fmt::format("/edges/{}", "xyzt"[axis]); }

}  // namespace

Tensor to_stored_axes(const Box& box, const Tensor& rows) {
  if (box[expr::Z].length() > 0) return rows;
  return at::cat({rows.slice(0, 0, expr::Z), rows.slice(0, expr::T)});
}

Tensor from_stored_axes(const Tensor& rows) {
  if (rows.size(0) >= expr::axis_count) return rows;
  return at::cat(
      {rows.slice(0, 0, expr::Z), rows.slice(0, 0, 1).clone().zero_(), rows.slice(0, expr::Z)});
}

void store_model(const Model& model, io::Archive& archive, const std::string& group) {
  const Architecture& architecture = model.architecture;
  const Chart& chart = architecture.chart;
  archive.arrays[group + "/periodic"] = to_stored_axes(
      chart.box,
      compute::to_tensor(std::vector<double>(chart.periodic.begin(), chart.periodic.end())));
  archive.arrays[group + "/amplitudes"] = compute::to_tensor(chart.amplitudes);
  archive.texts[group + "/activation"] =
      problem::activation_names.at(static_cast<std::size_t>(architecture.activation));
  for (const expr::Axis axis : expr::all_axes) {
    if (axis == expr::Z && chart.box[axis].length() == 0) continue;
    archive.arrays[group + edges_name(axis)] =
        compute::to_tensor(architecture.partition().edges(axis));
  }
  const auto layers = architecture.layers();
  for (std::size_t n = 0; n < layers.size(); ++n) {
    archive.arrays[group + layer_name(n)] = architecture.networks(model.parameters)
                                                .narrow(1, layers[n].offset, layers[n].size())
                                                .unflatten(1, {layers[n].outputs, -1});
  }
  std::vector<double> degrees;
  for (const expr::MultiIndex& degree : architecture.degrees)
    degrees.insert(degrees.end(), degree.begin(), degree.end());
  archive.arrays[group + "/degrees"] =
      to_stored_axes(chart.box, compute::to_tensor(degrees)
                                    .view({std::ssize(architecture.degrees), expr::axis_count})
                                    .t())
          .t();
  std::vector<std::vector<double>> waves;
  for (const Vector& wave : chart.waves) waves.emplace_back(wave.begin(), wave.end());
  if (!waves.empty())
    archive.arrays[group + "/waves"] = to_stored_axes(chart.box, compute::to_tensor(waves).t()).t();
  std::vector<std::vector<double>> ranges;
  for (const auto& [lower, upper] : chart.ranges) ranges.push_back({lower, upper});
  if (!ranges.empty()) archive.arrays[group + "/ranges"] = compute::to_tensor(ranges);
  if (chart.unknown_scales.empty()) return;
  archive.arrays[group + "/unknown_scales"] = compute::to_tensor(chart.unknown_scales);
  archive.arrays[group + "/unknowns"] = architecture.unknowns().of(model.parameters).flatten();
}

Model load_model(const io::Archive& archive, const std::string& group) {
  Architecture architecture;
  Chart& chart = architecture.chart;
  const auto periodic =
      compute::to_vector(from_stored_axes(archive.arrays.at(group + "/periodic")));
  for (const expr::Axis axis : expr::all_axes) {
    if (axis == expr::Z && !archive.arrays.contains(group + edges_name(axis))) continue;
    const auto edges = compute::to_vector(archive.arrays.at(group + edges_name(axis)));
    chart.box[axis] = {edges.at(0), edges.at(edges.size() - 1)};
    architecture.cuts[axis].assign(edges.begin() + 1, edges.end() - 1);
    chart.periodic[axis] = periodic.at(axis) != 0;
  }
  chart.amplitudes = compute::to_vector(archive.arrays.at(group + "/amplitudes"));
  if (archive.arrays.contains(group + "/waves")) {
    for (const auto& wave :
         compute::to_rows(from_stored_axes(archive.arrays.at(group + "/waves").t()).t()))
      std::ranges::copy(wave, chart.waves.emplace_back().begin());
  }
  if (archive.arrays.contains(group + "/ranges")) {
    for (const auto& ends : compute::to_rows(archive.arrays.at(group + "/ranges")))
      chart.ranges.push_back({ends.at(0), ends.at(1)});
  }
  const auto& names = problem::activation_names;
  architecture.activation = static_cast<compute::Activation>(
      std::ranges::find(names, archive.texts.at(group + "/activation")) - names.begin());

  for (const auto& degree :
       compute::to_rows(from_stored_axes(archive.arrays.at(group + "/degrees").t()).t())) {
    std::ranges::copy(degree, architecture.degrees.emplace_back().begin());
  }

  std::vector<Tensor> layers;
  while (archive.arrays.contains(group + layer_name(layers.size()))) {
    const Tensor& weights = archive.arrays.at(group + layer_name(layers.size()));
    architecture.hidden.push_back(weights.size(1));
    layers.push_back(weights.flatten(1));
  }
  architecture.hidden.pop_back();
  std::vector parts{at::cat(layers, 1).flatten()};
  if (archive.arrays.contains(group + "/unknowns")) {
    chart.unknown_scales = compute::to_vector(archive.arrays.at(group + "/unknown_scales"));
    parts.push_back(archive.arrays.at(group + "/unknowns"));
  }
  return {architecture, at::cat(parts)};
}

std::optional<Model> find_model(const io::Archive& archive, const std::string& group) {
  if (!archive.texts.contains(group + "/activation")) return std::nullopt;
  return load_model(archive, group);
}

}  // namespace tppinn::network
