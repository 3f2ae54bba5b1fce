#include "tppinn/network/initialization.hpp"

#include <algorithm>
#include <numbers>

#include "tppinn/compute/random.hpp"
#include "tppinn/problem/grid.hpp"

namespace tppinn::network {
namespace {

// A first-layer neuron changes by about this much over one of the problem's lengths.
constexpr double steepness = 0.5;
constexpr double last_layer_shrink = 0.1;

std::vector<double> xavier_values(const Architecture& architecture, std::uint64_t key) {
  std::vector<double> values(architecture.parameter_count());
  for (const Layer& layer : architecture.layers()) {
    const double deviation = std::sqrt(2.0 / static_cast<double>(layer.inputs + layer.outputs));
    for (Index n = 0; n < layer.size(); ++n) {
      const bool is_bias = n % (layer.inputs + 1) == layer.inputs;
      if (!is_bias) values[layer.offset + n] = deviation * compute::normal(key, layer.offset + n);
    }
  }
  return values;
}

}  // namespace

Tensor xavier_parameters(const Architecture& architecture, std::uint64_t key) {
  return compute::to_tensor(xavier_values(architecture, key));
}

Tensor fitted_parameters(const Architecture& architecture, const Vector& lengths,
                         const Tensor& points, std::uint64_t key) {
  const Chart& chart = architecture.chart;
  const Layer first = architecture.layers().front();
  const auto candidates = compute::to_rows(points);
  std::vector<expr::Column> centres(expr::axis_count);
  for (Index neuron = 0; neuron < first.outputs; ++neuron) {
    const auto random = [&](int use) {
      return compute::uniform(compute::derive_key(key, use), neuron);
    };
    const auto pick = static_cast<std::size_t>(random(0) * static_cast<double>(points.size(1)));
    centres[expr::X].push_back(candidates[expr::X][pick]);
    centres[expr::Y].push_back(candidates[expr::Y][pick]);
    centres[expr::T].push_back(chart.box[expr::T].lower +
                               (random(1) * chart.box[expr::T].length()));
  }
  expr::Graph graph;
  const auto inputs_at_centres = problem::evaluate_at(chart.inputs(graph), centres);

  std::vector<double> values = xavier_values(architecture, key);
  const auto axes = chart.input_axes();
  for (Index neuron = 0; neuron < first.outputs; ++neuron) {
    double* weights = &values[neuron * (first.inputs + 1)];
    for (Index input = 0; input < first.inputs; ++input) {
      const expr::Axis axis = axes[input];
      const double unit =
          chart.box[axis].length() / (chart.periodic[axis] ? 2 * std::numbers::pi : 2);
      const double deviation =
          axis == expr::T ? steepness : std::max(1.0, steepness * unit / lengths[axis]);
      weights[input] = deviation * compute::normal(key, (neuron * (first.inputs + 1)) + input);
      weights[first.inputs] -= weights[input] * inputs_at_centres[input][neuron];
    }
  }
  Tensor parameters = compute::to_tensor(values);
  architecture.layers().back().of(parameters).mul_(last_layer_shrink);
  return parameters;
}

bool can_inherit(const Architecture& architecture, const Architecture& donor) {
  return architecture.activation == donor.activation &&
         architecture.chart.periodic == donor.chart.periodic &&
         std::ranges::equal(architecture.hidden, donor.hidden, std::greater_equal());
}

void inherit(const Architecture& architecture, const Tensor& parameters, const Model& donor) {
  const auto layers = architecture.layers();
  const auto donor_layers = donor.architecture.layers();
  for (std::size_t n = 0; n < layers.size(); ++n) {
    const Tensor old = donor_layers[n].of(donor.parameters).cpu();
    const Tensor kept = layers[n].of(parameters).slice(0, 0, old.size(0)).zero_();
    kept.slice(1, 0, donor_layers[n].inputs).copy_(old.slice(1, 0, -1));
    kept.select(1, -1).copy_(old.select(1, -1));
  }

  // Time is the last input, just before the bias.
  const compute::Interval time = architecture.chart.box[expr::T];
  const compute::Interval scaled_over = donor.architecture.chart.box[expr::T];
  const Tensor first = layers.front().of(parameters).slice(0, 0, donor_layers.front().outputs);
  first.select(1, -1).add_(first.select(1, -2),
                           2 * (time.middle() - scaled_over.middle()) / scaled_over.length());
  first.select(1, -2).mul_(time.length() / scaled_over.length());

  const Tensor rescale = compute::to_tensor(donor.architecture.chart.amplitudes)
                             .div(compute::to_tensor(architecture.chart.amplitudes));
  layers.back().of(parameters).mul_(rescale.unsqueeze(1));
}

}  // namespace tppinn::network
