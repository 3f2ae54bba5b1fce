#include "tppinn/expr/graph.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <unordered_set>

namespace tppinn::expr {
namespace {

double fold(Op op, double left, double right) {
  if (op == Op::Lookup) throw std::logic_error("a lookup needs its table");
  std::array registers{left, right, 0.0};
  const Instruction instruction{.op = op, .result = 2, .left = 0, .right = 1, .constant = 0};
  execute(&instruction, 1, registers.data(), 1, 1);
  return registers[2];
}

}  // namespace

Op Real::op() const { return graph->nodes_[id].op; }
Real Real::left() const { return {graph, graph->nodes_[id].left}; }
Real Real::right() const { return {graph, graph->nodes_[id].right}; }
Real Real::third() const { return {graph, graph->nodes_[id].third}; }
Symbol Real::symbol() const { return graph->nodes_[id].symbol; }
Lookup Real::lookup() const { return graph->lookups_.at(id); }
bool Real::is_trained() const { return graph->nodes_[id].is_trained; }

std::optional<double> Real::constant() const {
  if (op() != Op::Constant) return std::nullopt;
  return graph->nodes_[id].value;
}

Real Graph::append(const Node& node) {
  if (nodes_.size() >= max_nodes) {
    throw GraphFull(fmt::format("the expressions expand to more than {} operations", max_nodes));
  }
  nodes_.push_back(node);
  return {this, static_cast<int>(nodes_.size()) - 1};
}

Real Graph::constant(double value) {
  if (value == 0) value = 0;  // -0 would put sqrt(-1 - 0*i) on the far side of the branch cut
  const auto bits = std::bit_cast<std::uint64_t>(value);
  if (const auto known = constants_.find(bits); known != constants_.end()) return known->second;
  return constants_[bits] = append({.op = Op::Constant, .value = value});
}

Real Graph::variable(const Symbol& symbol) {
  if (const auto known = variables_.find(symbol); known != variables_.end()) return known->second;
  const bool is_trained = symbol.is_field() || symbol.kind == Symbol::Kind::Unknown;
  return variables_[symbol] =
             append({.op = Op::Variable, .is_trained = is_trained, .symbol = symbol});
}

std::optional<Real> Graph::simplify(Op op, Real left, Real right) {
  switch (op) {
    case Op::Add:
      if (left.is(0)) return right;
      if (right.is(0)) return left;
      break;
    case Op::Subtract:
      if (left == right) return constant(0);
      if (left.is(0)) return -right;
      if (right.is(0)) return left;
      break;
    case Op::Multiply:
      if (left.is(0) || right.is(1)) return left;
      if (right.is(0) || left.is(1)) return right;
      break;
    case Op::Divide:
      if (left.is(0) || right.is(1)) return left;
      break;
    case Op::Negate:
      if (left.op() == Op::Negate) return left.left();
      break;
    case Op::Modulus:
      if (right.is(0)) return expr::apply(Op::Abs, left);
      break;
    default: break;
  }
  return std::nullopt;
}

Real Graph::apply(Op op, Real left, Real right) {
  if (const auto a = left.constant(), b = right.constant(); a && b) {
    return constant(fold(op, *a, *b));
  }
  if (const auto simpler = simplify(op, left, right)) return *simpler;
  if ((op == Op::Add || op == Op::Multiply) && right.id < left.id) std::swap(left, right);

  const std::tuple key{op, left.id, right.id};
  if (const auto known = operations_.find(key); known != operations_.end()) return known->second;
  return operations_[key] = append({.op = op,
                                    .is_trained = left.is_trained() || right.is_trained(),
                                    .left = left.id,
                                    .right = right.id});
}

Real Graph::look_up(const Lookup& lookup, const std::array<Real, 3>& place) {
  if (const auto a = place[0].constant(), b = place[1].constant(), c = place[2].constant();
      lookup.spline && a && b && c) {
    return constant(lookup.spline->at({*a, *b, *c}, lookup.orders));
  }
  const std::pair key{lookup, std::array{place[0].id, place[1].id, place[2].id}};
  if (const auto known = looked_up_.find(key); known != looked_up_.end()) return known->second;
  const Real node = append({.op = Op::Lookup,
                            .is_trained = std::ranges::any_of(place, &Real::is_trained),
                            .left = place[0].id,
                            .right = place[1].id,
                            .third = place[2].id});
  lookups_[node.id] = lookup;
  return looked_up_[key] = node;
}

std::vector<Real> subexpressions(std::span<const Real> roots) {
  std::vector<Real> found;
  std::unordered_set<int> seen;
  const auto visit = [&](Real node) {
    if (seen.insert(node.id).second) found.push_back(node);
  };
  std::ranges::for_each(roots, visit);
  for (std::size_t next = 0; next < found.size();) {
    const Real node = found[next++];
    if (arity(node.op()) == 0) continue;
    std::ranges::for_each(node.operands(), visit);
  }
  std::ranges::sort(found, {}, &Real::id);
  return found;
}

std::vector<Symbol> symbols_in(std::span<const Real> roots) {
  std::vector<Symbol> symbols;
  for (const Real node : subexpressions(roots)) {
    if (node.op() == Op::Variable) symbols.push_back(node.symbol());
  }
  std::ranges::sort(symbols);
  return symbols;
}

std::vector<Symbol> fields_in(std::span<const Real> roots) {
  auto symbols = symbols_in(roots);
  std::erase_if(symbols, [](const Symbol& symbol) { return !symbol.is_field(); });
  return symbols;
}

std::vector<Real> splines_in(std::span<const Real> roots) {
  std::vector<Real> nodes = subexpressions(roots);
  std::erase_if(nodes, [](Real node) { return node.op() != Op::Lookup || !node.lookup().spline; });
  return nodes;
}

bool involves(std::span<const Real> roots, Symbol::Kind kind) {
  return std::ranges::count(symbols_in(roots), kind, &Symbol::kind) > 0;
}

}  // namespace tppinn::expr
