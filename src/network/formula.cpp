#include "tppinn/network/formula.hpp"

#include <algorithm>
#include <complex>
#include <numeric>

#include "tppinn/expr/calculus.hpp"
#include "tppinn/expr/tape.hpp"

namespace tppinn::network {
namespace {

using expr::Real;
using expr::Symbol;

Symbol weight_symbol() { return Symbol::datum(compute::PointWeight - compute::PointData); }

JetLayout layout_for(const compute::Device& device, std::span<const Real> expressions) {
  std::vector<expr::MultiIndex> orders;
  int sites = 1;
  for (const Symbol& field : fields_in(expressions)) {
    orders.push_back(field.order);
    sites = std::max(sites, field.site + 1);
  }
  return {device, orders, sites};
}

std::vector<Symbol> point_symbols(const Chart& chart, std::span<const Real> expressions) {
  std::vector symbols{Symbol::coordinate(expr::X), Symbol::coordinate(expr::Y),
                      Symbol::coordinate(expr::Z), Symbol::coordinate(expr::T), weight_symbol()};
  auto data = static_cast<int>(chart.ranges.size());
  for (const Symbol& symbol : symbols_in(expressions)) {
    if (symbol.kind == Symbol::Kind::Datum) data = std::max(data, symbol.index + 1);
  }
  for (int column = 0; column < data; ++column) symbols.push_back(Symbol::datum(column));
  return symbols;
}

/// A channel is a Taylor coefficient in the scaled coordinates: this times the derivative.
double channel_scale(const Chart& chart, const expr::MultiIndex& order) {
  double scale = 1;
  for (const expr::Axis axis : expr::all_axes) {
    for (int n = 1; n <= order[axis]; ++n) scale *= chart.box[axis].length() / (2 * n);
  }
  return scale;
}

std::vector<Real> coordinate_jets(expr::Graph& graph, std::span<const Chart> charts,
                                  const JetLayout& layout, const Vector& shift) {
  std::vector<std::vector<Real>> inputs;  // by site
  inputs.reserve(layout.sites());
  for (int site = 0; site < layout.sites(); ++site) {
    inputs.push_back(substitute(
        charts[site].coordinate_inputs(graph), graph,
        [&](const Symbol& symbol) { return graph.variable(symbol) + site * shift[symbol.index]; }));
  }
  std::vector<Real> jets;
  for (std::size_t n = 0; n < inputs.front().size(); ++n) {
    for (int site = 0; site < layout.sites(); ++site) {
      for (const expr::MultiIndex& order : layout.orders()) {
        jets.push_back(channel_scale(charts[site], order) * derivative(inputs[site][n], order));
      }
    }
  }
  return jets;
}

/// A wave's derivatives and shifts are multiples of it, so that one sine and cosine give its jet.
Tensor wave_table(std::span<const Chart> charts, const JetLayout& layout, const Vector& shift) {
  std::vector<std::vector<double>> rows;
  for (const Vector& wave : charts.front().waves) {
    std::vector<double>& row = rows.emplace_back(wave.begin(), wave.end());
    const double lag = std::inner_product(wave.begin(), wave.end(), shift.begin(), 0.0);
    for (int site = 0; site < layout.sites(); ++site) {
      for (const expr::MultiIndex& order : layout.orders()) {
        auto factor = std::polar(Chart::wave_gain * channel_scale(charts[site], order), site * lag);
        for (const expr::Axis axis : expr::all_axes) {
          for (int n = 0; n < order[axis]; ++n) factor *= std::complex(0.0, wave[axis]);
        }
        row.insert(row.end(), {factor.real(), factor.imag()});
      }
    }
  }
  return compute::to_tensor(rows);
}

/// Of a family's constants, and of the 1 that carries the biases.
std::vector<Real> constant_jets(expr::Graph& graph, const Chart& chart, const JetLayout& layout) {
  std::vector<Real> inputs = chart.constant_inputs(graph);
  inputs.push_back(graph.constant(1));
  std::vector<Real> jets;
  for (const Real input : inputs) {
    for (int site = 0; site < layout.sites(); ++site) {
      jets.push_back(input);
      jets.insert(jets.end(), layout.orders().size() - 1, graph.constant(0));
    }
  }
  return jets;
}

Program compile(const compute::Device& device, std::span<const Symbol> inputs,
                std::span<const Real> outputs) {
  return {expr::Tape(inputs, outputs), device.options().device()};
}

}  // namespace

Formula::Formula(const compute::Device& device, const Architecture& architecture,
                 std::span<const Real> expressions, const Sites& where)
    : sites(where),
      count(static_cast<int>(expressions.size())),
      point_rows(static_cast<int>(point_symbols(architecture.chart, expressions).size())),
      layout(layout_for(device, expressions)) {
  const std::array charts{architecture.chart_of(sites.patch), architecture.chart_of(sites.other)};
  const Chart& chart = architecture.chart;
  expr::Graph graph;
  std::vector<Symbol> symbols = point_symbols(architecture.chart, expressions);
  std::vector<Real> jets = coordinate_jets(graph, charts, layout, sites.shift);
  const std::vector<Real> constants = constant_jets(graph, chart, layout);
  if (chart.waves.empty()) {
    jets.insert(jets.end(), constants.begin(), constants.end());
  } else {
    waves = wave_table(charts, layout, sites.shift).to(device.options().device());
    after_waves = compile(device, symbols, constants);
  }
  inputs = compile(device, symbols, jets);

  // In this graph a field's symbol stands for the network's channel, not for the derivative. The
  // unknowns are further outputs.
  const auto components = static_cast<int>(chart.amplitudes.size());
  std::vector<Symbol> channels;
  for (int output = 0; output < components + std::ssize(chart.unknown_scales); ++output) {
    for (int site = 0; site < layout.sites(); ++site) {
      for (const auto& order : layout.orders())
        channels.push_back(Symbol::field(output, order, site));
    }
  }
  symbols.insert(symbols.end(), channels.begin(), channels.end());
  std::vector<Real> outputs = substitute(expressions, graph, [&](const Symbol& symbol) {
    if (symbol.kind == Symbol::Kind::Unknown) {
      return chart.unknown_scales[symbol.index] *
             graph.variable(Symbol::field(components + symbol.index));
    }
    if (!symbol.is_field()) return graph.variable(symbol);
    return chart.amplitudes[symbol.index] / channel_scale(charts[symbol.site], symbol.order) *
           graph.variable(symbol);
  });
  const double copies = spans_patches() ? 2 : 1;
  const Real root_weight = apply(expr::Op::Sqrt, 1 / copies * graph.variable(weight_symbol()));
  for (Real& output : outputs) output = root_weight * output;
  values = compile(device, symbols, outputs);

  for (int n = 0; n < count; ++n) {
    const std::vector<Symbol> used = expr::fields_in({&outputs[n], 1});
    for (const Symbol& channel : channels) {
      outputs.push_back(std::ranges::binary_search(used, channel)
                            ? copies * partial(outputs[n], channel)
                            : graph.constant(0));
    }
  }
  values_and_seeds = compile(device, symbols, outputs);
}

}  // namespace tppinn::network
