#include "chebyshev/splitting.hpp"

#include <algorithm>

#include "tppinn/expr/calculus.hpp"

namespace tppinn::chebyshev {
namespace {

using expr::Real;
using expr::Symbol;

std::vector<Symbol> variables_of(const std::vector<Real>& residuals) {
  // A step's derivative is zero, though it is no constant.
  std::vector<Real> steps = subexpressions(residuals);
  std::erase_if(steps, [](Real node) { return node.op() != expr::Op::Step; });
  const std::vector<Symbol> under_steps = fields_in(steps);
  std::vector<Symbol> variables = fields_in(residuals);
  std::erase_if(variables, [&](const Symbol& symbol) {
    const auto is_constant = [&](Real r) { return partial(r, symbol).constant().has_value(); };
    return std::ranges::all_of(residuals, is_constant) &&
           !std::ranges::binary_search(under_steps, symbol);
  });
  return variables;
}

}  // namespace

Splitting::Splitting(const Mesh& mesh, const std::vector<Real>& residuals,
                     const std::vector<double>& scales, bool has_data)
    : forms(residuals.size()) {
  const int count = static_cast<int>(residuals.size());
  const std::vector<Symbol> variables = variables_of(residuals);
  for (const Symbol& symbol : fields_in(residuals)) {
    for (int e = 0; e < count && !std::ranges::binary_search(variables, symbol); ++e) {
      const double coefficient = partial(residuals[e], symbol).constant().value_or(0);
      if (coefficient != 0) forms[e].summands.emplace_back(symbol, scales[e] * coefficient);
    }
  }
  const auto unit = [&](const Symbol& symbol) {
    return mesh.amplitudes[symbol.index] * mesh.mean_scale(symbol.order);
  };
  for (const Symbol& symbol : variables)
    forms.emplace_back().summands = {{symbol, 1 / unit(symbol)}};

  // In this graph, field n stands for form n.
  expr::Graph graph;
  const auto form = [&](Index n) { return Symbol::field(static_cast<int>(n)); };
  std::vector<Real> outputs = substitute(residuals, graph, [&](const Symbol& symbol) {
    if (!symbol.is_field()) return graph.variable(symbol);
    const auto found = std::ranges::find(variables, symbol);
    if (found == variables.end()) return graph.constant(0);
    return unit(symbol) * graph.variable(form(count + (found - variables.begin())));
  });
  for (int e = 0; e < count; ++e) {
    const Real rest = has_data ? outputs[e] - graph.variable(Symbol::datum(e)) : outputs[e];
    outputs[e] = graph.variable(form(e)) + scales[e] * rest;
  }
  for (int e = 0; e < count; ++e) {
    for (Index j = count; j < std::ssize(forms); ++j)
      outputs.push_back(partial(outputs[e], form(j)));
  }
  is_linear = fields_in(std::span(outputs).subspan(count)).empty();
  uses_coordinates = involves(outputs, Symbol::Kind::Coordinate);

  std::vector<Symbol> inputs;
  for (const expr::Axis axis : expr::all_axes) {
    if (uses_coordinates) inputs.push_back(Symbol::coordinate(axis));
  }
  for (int e = 0; e < count && has_data; ++e) inputs.push_back(Symbol::datum(e));
  for (Index n = 0; n < std::ssize(forms); ++n) inputs.push_back(form(n));
  tape = std::make_unique<const expr::Tape>(inputs, outputs);
}

}  // namespace tppinn::chebyshev
