#include "support/oracle.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/stack.h>
#include <torch/csrc/autograd/autograd.h>

#include <numbers>

namespace tppinn::test {
namespace {

Tensor activate(compute::Activation activation, const Tensor& z) {
  switch (activation) {
    case compute::Activation::Tanh: return z.tanh();
    case compute::Activation::Sin: return z.sin();
    case compute::Activation::Cos: return z.cos();
    case compute::Activation::Sigmoid: return z.sigmoid();
    case compute::Activation::Swish: break;
  }
  return z.mul(z.sigmoid());
}

/// From the polynomial's roots, and not by the recurrence that the kernel uses.
Tensor chebyshev(int degree, const Tensor& x) {
  Tensor product = x.mul(0).add(degree == 0 ? 1 : std::exp2(degree - 1));
  for (int n = 0; n < degree; ++n)
    product = product.mul(x.sub(std::cos(std::numbers::pi * (n + 0.5) / degree)));
  return product;
}

}  // namespace

Tensor gradient_of(const Tensor& output, const Tensor& input) {
  return torch::autograd::grad({output.sum()}, {input}, {}, /*retain_graph=*/true,
                               /*create_graph=*/true)
      .front();
}

Oracle::Oracle(const network::Architecture& architecture, const Tensor& parameters,
               const Tensor& points, const Tensor& slopes) {
  const network::Chart& chart = architecture.chart;
  std::vector<Tensor> inputs;
  // After a row that only keeps the list from being empty.
  std::vector terms(architecture.degrees.size() + 1, points[0].mul(0).add(1));
  for (const expr::Axis axis : expr::all_axes) {
    coordinates_[axis] = points[axis].clone().requires_grad_();
    if (chart.box[axis].length() == 0) continue;
    const Tensor scaled =
        coordinates_[axis].sub(chart.box[axis].lower).mul(2 / chart.box[axis].length()).sub(1);
    for (std::size_t n = 0; n < architecture.degrees.size(); ++n) {
      terms[n + 1] = terms[n + 1].mul(chebyshev(architecture.degrees[n][axis], scaled));
    }
    if (chart.periodic[axis]) {
      inputs.insert(inputs.end(),
                    {scaled.mul(std::numbers::pi).cos(), scaled.mul(std::numbers::pi).sin()});
    } else {
      inputs.push_back(scaled);
    }
  }
  for (const network::Vector& wave : chart.waves) {
    const Tensor phase = compute::to_tensor(wave).matmul(at::stack(coordinates_));
    for (const Tensor& part : {phase.cos(), phase.sin()})
      inputs.push_back(part.mul(network::Chart::wave_gain));
  }

  Tensor values = at::stack(inputs);
  const auto layers = architecture.layers();
  std::int64_t neurons = 0;
  for (const network::Layer& layer : layers) {
    const Tensor weights = layer.of(parameters);
    if (&layer == &layers.back()) values = at::cat({at::stack(terms).slice(0, 1), values});
    values = weights.slice(1, 0, -1).mm(values).add(weights.slice(1, -1));
    if (&layer == &layers.back()) break;
    if (slopes.defined())
      values = values.mul(slopes.narrow(0, neurons, layer.outputs).unsqueeze(1)).mul(10);
    values = activate(architecture.activation, values);
    neurons += layer.outputs;
  }
  fields_ = values.mul(compute::to_tensor(chart.amplitudes).unsqueeze(1));
}

Tensor Oracle::field(int component, const expr::MultiIndex& order) const {
  Tensor result = fields_[component];
  for (const expr::Axis axis : expr::all_axes) {
    for (int n = 0; n < order[axis]; ++n) result = gradient_of(result, coordinates_[axis]);
  }
  return result;
}

}  // namespace tppinn::test
