#include "tppinn/expr/calculus.hpp"

#include <numbers>
#include <stdexcept>
#include <unordered_map>

namespace tppinn::expr {
namespace {

/// The differential of `f = op(a, b)`, given those of its operands.
Real chain_rule(Real f, Real da, Real db, Real dc) {
  const Real a = f.left();
  const Real b = f.right();
  const auto choose = [&](Real first) { return first * da + (1 - first) * db; };
  switch (f.op()) {
    case Op::Add: return da + db;
    case Op::Subtract: return da - db;
    case Op::Multiply: return da * b + a * db;
    // Written through f, so that high derivatives never hold high powers of b, which overflow.
    case Op::Divide: return (da - f * db) / b;
    case Op::Power: return b * apply(Op::Power, a, b - 1) * da + f * apply(Op::Log, a) * db;
    // Zero at the origin, where |psi| psi is differentiable although |psi| is not.
    case Op::Modulus: return (a * da + b * db) * apply(Op::InverseOrZero, f);
    case Op::Atan2: return (b * da - a * db) * apply(Op::InverseOrZero, a * a + b * b);
    case Op::Min: return choose(apply(Op::Step, b - a));
    case Op::Max: return choose(apply(Op::Step, a - b));
    case Op::Copy: return da;
    case Op::Negate: return -da;
    case Op::InverseOrZero: return -(f * da * f);
    case Op::Sqrt: return 0.5 * da * apply(Op::InverseOrZero, f);
    case Op::Abs: return (apply(Op::Step, a) - apply(Op::Step, -a)) * da;
    case Op::Step: return f.graph->constant(0);
    case Op::Exp: return f * da;
    case Op::Log: return da / a;
    case Op::Sin: return apply(Op::Cos, a) * da;
    case Op::Cos: return -(apply(Op::Sin, a) * da);
    case Op::Tan: return (f * f + 1) * da;
    case Op::Sinh: return apply(Op::Cosh, a) * da;
    case Op::Cosh: return apply(Op::Sinh, a) * da;
    case Op::Tanh: return (1 - f * f) * da;
    case Op::Sech: return -(f * apply(Op::Tanh, a) * da);
    case Op::Erf: return 2 * std::numbers::inv_sqrtpi * apply(Op::Exp, -(a * a)) * da;
    case Op::Atan: return da / (a * a + 1);
    case Op::Lookup: {
      const auto part = [&](int operand, Real differential) {
        if (differential.is(0)) return differential;
        Lookup lookup = f.lookup();
        ++lookup.orders[operand];
        return f.graph->look_up(lookup, f.operands()) * differential;
      };
      return part(0, da) + part(1, db) + part(2, dc);
    }
    case Op::Constant:
    case Op::Variable: break;
  }
  throw std::logic_error("a leaf has no chain rule");
}

Real differentiate(Real expression, const std::function<Real(const Symbol&)>& of_symbol) {
  const Real zero = expression.graph->constant(0);
  std::unordered_map<int, Real> differentials;
  for (const Real node : subexpressions({&expression, 1})) {
    Real result = zero;
    if (node.op() == Op::Variable) {
      result = of_symbol(node.symbol());
    } else if (node.op() != Op::Constant) {
      const Real da = differentials.at(node.left().id);
      const Real db = differentials.at(node.right().id);
      const Real dc = differentials.at(node.third().id);
      if (da != zero || db != zero || dc != zero) result = chain_rule(node, da, db, dc);
    }
    differentials.emplace(node.id, result);
  }
  return differentials.at(expression.id);
}

}  // namespace

Real partial(Real expression, const Symbol& symbol) {
  return differentiate(expression, [&](const Symbol& other) {
    return expression.graph->constant(other == symbol ? 1 : 0);
  });
}

Real derivative(Real expression, Axis axis) {
  Graph& graph = *expression.graph;
  return differentiate(expression, [&](Symbol symbol) {
    if (!symbol.is_field()) return graph.constant(symbol == Symbol::coordinate(axis) ? 1 : 0);
    ++symbol.order[axis];
    return graph.variable(symbol);
  });
}

Real derivative(Real expression, const MultiIndex& order) {
  for (const Axis axis : all_axes) {
    for (int n = 0; n < order[axis]; ++n) expression = derivative(expression, axis);
  }
  return expression;
}

std::vector<Real> substitute(std::span<const Real> expressions, Graph& target,
                             const Replacement& replacement) {
  std::unordered_map<int, Real> copies;
  const auto copy = [&](Real node) {
    if (const auto value = node.constant()) return target.constant(*value);
    if (node.op() != Op::Variable) {
      const Real left = copies.at(node.left().id);
      const Real right = copies.at(node.right().id);
      return node.op() == Op::Lookup
                 ? target.look_up(node.lookup(), {left, right, copies.at(node.third().id)})
                 : target.apply(node.op(), left, right);
    }
    const auto replaced = replacement(node.symbol());
    return replaced ? *replaced : target.variable(node.symbol());
  };
  for (const Real node : subexpressions(expressions)) copies.emplace(node.id, copy(node));

  std::vector<Real> results;
  for (const Real expression : expressions) results.push_back(copies.at(expression.id));
  return results;
}

Real substitute(Real expression, const Replacement& replacement) {
  return substitute({&expression, 1}, *expression.graph, replacement).front();
}

}  // namespace tppinn::expr
