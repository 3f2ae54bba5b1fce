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
// Each axis's stream of random numbers. They are part of what a seed means.
constexpr std::array streams{0, 1, 3, 2};

/// Of the first layer's weights, by input.
std::vector<double> first_deviations(const Chart& chart, const Vector& lengths) {
  std::vector<double> deviations;
  for (const expr::Axis axis : chart.input_axes()) {
    const double unit =
        chart.box[axis].length() / (chart.periodic[axis] ? 2 * std::numbers::pi : 2);
    deviations.push_back(axis == expr::T ? steepness
                                         : std::max(1.0, steepness * unit / lengths[axis]));
  }
  // The waves' weights start at zero, so that the first fields are smooth.
  deviations.insert(deviations.end(), 2 * chart.waves.size(), 0);
  deviations.insert(deviations.end(), chart.ranges.size(), steepness);
  return deviations;
}

void fit_first_layer(const Chart& chart, const Vector& lengths,
                     const std::vector<expr::Column>& candidates, std::uint64_t key,
                     const Tensor& layer) {
  auto weights = layer.accessor<double, 2>();
  const Index inputs = layer.size(1) - 1;
  std::vector<expr::Column> centres(expr::axis_count);
  for (Index neuron = 0; neuron < layer.size(0); ++neuron) {
    for (const expr::Axis axis : expr::all_axes) {
      const bool is_picked = !candidates.empty() && axis != expr::T;
      const double random =
          compute::uniform(compute::derive_key(key, is_picked ? 0 : streams[axis]), neuron);
      centres[axis].push_back(
          is_picked ? candidates[axis][static_cast<std::size_t>(
                          random * static_cast<double>(candidates[axis].size()))]
                    : std::lerp(chart.box[axis].lower, chart.box[axis].upper, random));
    }
  }
  expr::Graph graph;
  const std::vector<expr::Real> fed = chart.coordinate_inputs(graph);
  const std::vector<double> deviations = first_deviations(chart, lengths);
  const auto inputs_at_centres = problem::evaluate_at(fed, centres);

  for (Index neuron = 0; neuron < layer.size(0); ++neuron) {
    for (Index input = 0; input < inputs; ++input) {
      const double weight = weights[neuron][input] =
          deviations[input] * compute::normal(key, (neuron * (inputs + 1)) + input);
      if (input < std::ssize(fed))
        weights[neuron][inputs] -= weight * inputs_at_centres[input][neuron];
    }
  }
}

/// Makes a first layer that read the inputs of `from` read those of `to`.
void change_chart(const Chart& from, const Chart& to, const Tensor& layer) {
  const auto axes = to.input_axes();
  for (Index input = 0; input < std::ssize(axes); ++input) {
    const compute::Interval old = from.box[axes[input]];
    const compute::Interval now = to.box[axes[input]];
    layer.select(1, -1).add_(layer.select(1, input),
                             2 * (now.middle() - old.middle()) / old.length());
    layer.select(1, input).mul_(now.length() / old.length());
  }
}

}  // namespace

Tensor xavier_parameters(const Architecture& architecture, std::uint64_t key) {
  std::vector<double> values(architecture.parameter_count());
  if (architecture.is_series()) return compute::to_tensor(values);
  for (Index network = 0; network < architecture.unknowns().offset;
       network += architecture.network_size()) {
    for (const Layer& layer : architecture.layers()) {
      const double deviation = std::sqrt(2.0 / static_cast<double>(layer.inputs + layer.outputs));
      for (Index n = 0; n < layer.size(); ++n) {
        const Index place = network + layer.offset + n;
        const bool is_bias = n % (layer.inputs + 1) == layer.inputs;
        if (!is_bias) values[place] = deviation * compute::normal(key, place);
      }
    }
  }
  return compute::to_tensor(values);
}

Tensor fitted_parameters(const Architecture& architecture, const Vector& lengths,
                         const Tensor& points, std::uint64_t key) {
  Tensor parameters = xavier_parameters(architecture, key);
  if (architecture.is_series()) return parameters;
  const Tensor networks = architecture.networks(parameters);
  const auto layers = architecture.layers();
  const auto candidates =
      networks.size(0) == 1 ? compute::to_rows(points) : std::vector<expr::Column>();
  for (Index patch = 0; patch < networks.size(0); ++patch) {
    fit_first_layer(architecture.chart_of(patch), lengths, candidates, key + patch,
                    layers.front().of(networks[patch]));
    layers.back().of(networks[patch]).mul_(last_layer_shrink);
  }
  return parameters;
}

bool can_inherit(const Architecture& architecture, const Architecture& donor) {
  return architecture.activation == donor.activation &&
         std::ranges::equal(architecture.hidden, donor.hidden, std::greater_equal()) &&
         architecture.chart.periodic == donor.chart.periodic &&
         architecture.chart.waves == donor.chart.waves && architecture.degrees.empty() &&
         donor.degrees.empty();
}

void inherit(const Architecture& architecture, const Tensor& parameters, const Model& donor) {
  const auto layers = architecture.layers();
  const Tensor networks = architecture.networks(parameters);
  const auto donor_layers = donor.architecture.layers();
  const Tensor donor_networks = donor.architecture.networks(donor.parameters).cpu();
  const Tensor rescale = compute::to_tensor(donor.architecture.chart.amplitudes)
                             .div(compute::to_tensor(architecture.chart.amplitudes))
                             .unsqueeze(1);
  for (Index patch = 0; patch < networks.size(0); ++patch) {
    const Chart chart = architecture.chart_of(patch);
    Vector middle{};
    std::ranges::transform(chart.box, middle.begin(), &compute::Interval::middle);
    const Index source = donor.architecture.partition().locate(middle);
    for (std::size_t n = 0; n < layers.size(); ++n) {
      const Tensor old = donor_layers[n].of(donor_networks[source]);
      const Tensor kept = layers[n].of(networks[patch]).slice(0, 0, old.size(0)).zero_();
      kept.slice(1, 0, donor_layers[n].inputs).copy_(old.slice(1, 0, -1));
      kept.select(1, -1).copy_(old.select(1, -1));
      if (n == 0) change_chart(donor.architecture.chart_of(source), chart, kept);
    }
    layers.back().of(networks[patch]).mul_(rescale);
  }
}

}  // namespace tppinn::network
