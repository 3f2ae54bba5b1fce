// The numbers that a network is fed.
#include <numbers>

#include "tppinn/network/model.hpp"

namespace tppinn::network {
namespace {

expr::Real scaled(expr::Real value, const compute::Interval& range) {
  return (2 / range.length()) * (value - range.middle());
}

}  // namespace

Index Chart::input_count() const {
  return std::ssize(input_axes()) + (2 * std::ssize(waves)) + std::ssize(ranges);
}

std::vector<expr::Axis> Chart::input_axes() const {
  std::vector<expr::Axis> axes;
  for (const expr::Axis axis : expr::all_axes) {
    if (box[axis].length() > 0) axes.insert(axes.end(), periodic[axis] ? 2 : 1, axis);
  }
  return axes;
}

std::vector<expr::Real> Chart::coordinate_inputs(expr::Graph& graph) const {
  std::vector<expr::Real> inputs;
  for (const expr::Axis axis : expr::all_axes) {
    if (box[axis].length() == 0) continue;
    const expr::Real place = scaled(graph.variable(expr::Symbol::coordinate(axis)), box[axis]);
    if (periodic[axis]) {
      for (const expr::Op wave : {expr::Op::Cos, expr::Op::Sin})
        inputs.push_back(apply(wave, std::numbers::pi * place));
    } else {
      inputs.push_back(place);
    }
  }
  return inputs;
}

std::vector<expr::Real> Chart::constant_inputs(expr::Graph& graph) const {
  std::vector<expr::Real> inputs;
  inputs.reserve(ranges.size());
  for (int n = 0; n < std::ssize(ranges); ++n)
    inputs.push_back(scaled(graph.variable(expr::Symbol::datum(n)), ranges[n]));
  return inputs;
}

}  // namespace tppinn::network
