#include "tppinn/network/model.hpp"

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
    layers.push_back(next);
    next = {.outputs = 0, .inputs = width, .offset = next.offset + next.size()};
  }
  return layers;
}

Index Architecture::parameter_count() const {
  const Layer last = layers().back();
  return last.offset + last.size();
}

}  // namespace tppinn::network
