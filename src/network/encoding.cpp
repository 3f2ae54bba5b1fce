#include "network/encoding.hpp"

#include <numbers>

namespace tppinn::network {
namespace {

expr::Real scaled(expr::Real value, const compute::Interval& range) {
  return (2 / range.length()) * (value - range.middle());
}

}  // namespace

// A periodic axis has its first harmonic already. Any other is half of a period, so that its ends
// are not tied.
std::vector<Harmonic> harmonics_of(const Chart& chart) {
  std::vector<Harmonic> all;
  for (const expr::Axis axis : expr::all_axes) {
    for (int n = 1; n <= chart.harmonics[axis]; ++n)
      all.push_back({axis, std::numbers::pi * (chart.periodic[axis] ? n + 1 : n / 2.0)});
  }
  return all;
}

Index input_count(const Chart& chart) {
  return std::ssize(chart.input_axes()) + (2 * expr::total_order(chart.harmonics)) +
         std::ssize(chart.ranges);
}

std::vector<expr::Axis> Chart::input_axes() const {
  std::vector<expr::Axis> axes;
  for (const expr::Axis axis : expr::all_axes) {
    if (box[axis].length() > 0) axes.insert(axes.end(), periodic[axis] ? 2 : 1, axis);
  }
  return axes;
}

std::vector<expr::Real> Chart::inputs(expr::Graph& graph) const {
  std::vector<expr::Real> inputs;
  const auto coordinate = [&](expr::Axis axis) {
    return scaled(graph.variable(expr::Symbol::coordinate(axis)), box[axis]);
  };
  const auto add = [&](const Harmonic& harmonic) {
    for (const expr::Op wave : {expr::Op::Cos, expr::Op::Sin})
      inputs.push_back(apply(wave, harmonic.wavenumber * coordinate(harmonic.axis)));
  };
  for (const expr::Axis axis : expr::all_axes) {
    if (box[axis].length() == 0) continue;
    periodic[axis] ? add({axis, std::numbers::pi}) : inputs.push_back(coordinate(axis));
  }
  std::ranges::for_each(harmonics_of(*this), add);
  for (int n = 0; n < std::ssize(ranges); ++n)
    inputs.push_back(scaled(graph.variable(expr::Symbol::datum(n)), ranges[n]));
  return inputs;
}

}  // namespace tppinn::network
