// Real scalar expressions, as nodes of a graph in which equal subexpressions are one node.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "tppinn/errors.hpp"
#include "tppinn/expr/op.hpp"
#include "tppinn/expr/spline.hpp"

namespace tppinn::expr {

/// The coordinates, in the order that every array of them has. A problem's space coordinates take
/// the first places, whatever it calls them; those that it leaves unused have length zero.
enum Axis : std::uint8_t { X, Y, Z, T };
inline constexpr int axis_count = 4;
inline constexpr std::array<Axis, axis_count> all_axes{X, Y, Z, T};
using AxisNames = std::array<std::string, axis_count>;

/// How often a quantity is differentiated along each axis.
using MultiIndex = std::array<int, axis_count>;
constexpr int total_order(const MultiIndex& order) {
  return order[X] + order[Y] + order[Z] + order[T];
}
constexpr MultiIndex along(Axis axis, int times) {
  MultiIndex order{};
  order[axis] = times;
  return order;
}

/// A quantity that is supplied when an expression is evaluated.
struct Symbol {
  enum class Kind : std::uint8_t { Coordinate, Datum, Field, Unknown };
  Kind kind = Kind::Coordinate;
  int index = 0;       ///< the axis, the column of data, the real component, or the unknown
  MultiIndex order{};  ///< a field's derivative
  int site = 0;        ///< which of two places, in a condition that ties both ends of an axis

  static Symbol coordinate(Axis axis) { return {.kind = Kind::Coordinate, .index = axis}; }
  static Symbol datum(int column) { return {.kind = Kind::Datum, .index = column}; }
  static Symbol unknown(int number) { return {.kind = Kind::Unknown, .index = number}; }
  static Symbol field(int component, MultiIndex order = {}, int site = 0) {
    return {.kind = Kind::Field, .index = component, .order = order, .site = site};
  }
  [[nodiscard]] bool is_field() const { return kind == Kind::Field; }
  auto operator<=>(const Symbol&) const = default;
};

/// Nested derivatives or functions have filled the graph.
struct GraphFull : InputError {
  using InputError::InputError;
};

/// A table or a spline, or one of its derivatives, as a function of three operands.
struct Lookup {
  std::shared_ptr<const Table> table{};
  std::shared_ptr<const Spline> spline{};
  Table::Orders orders{};

  auto operator<=>(const Lookup&) const = default;
};

class Graph;

/// A handle to a node. It is valid as long as its graph is.
struct Real {
  Graph* graph = nullptr;
  int id = 0;

  [[nodiscard]] Op op() const;
  [[nodiscard]] Real left() const;
  [[nodiscard]] Real right() const;
  [[nodiscard]] Real third() const;  ///< of an `Op::Lookup`; the right operand of any other
  [[nodiscard]] std::array<Real, 3> operands() const { return {left(), right(), third()}; }
  [[nodiscard]] Symbol symbol() const;  ///< of an `Op::Variable`
  [[nodiscard]] Lookup lookup() const;  ///< of an `Op::Lookup`
  [[nodiscard]] std::optional<double> constant() const;
  [[nodiscard]] bool is(double value) const { return constant() == value; }
  /// Whether it involves a field or an unknown: something that only training finds.
  [[nodiscard]] bool is_trained() const;
  bool operator==(const Real&) const = default;
};

/// Owns nodes, folds constants and drops the terms that add zero or multiply by one. A node's
/// operands have smaller ids than it has.
class Graph {
 public:
  static constexpr int max_nodes = 500'000;

  Graph() = default;
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  Real constant(double value);
  Real variable(const Symbol& symbol);
  Real apply(Op op, Real left, Real right);
  Real look_up(const Lookup& lookup, const std::array<Real, 3>& place);

  AxisNames coordinate_names{};  ///< for messages

 private:
  friend struct Real;
  struct Node {
    Op op;
    bool is_trained = false;
    int left = 0;
    int right = 0;
    int third = right;
    double value = 0;
    Symbol symbol{};
  };

  std::optional<Real> simplify(Op op, Real left, Real right);
  Real append(const Node& node);

  std::vector<Node> nodes_;
  std::map<std::uint64_t, Real> constants_;  // by bit pattern
  std::map<Symbol, Real> variables_;
  std::map<std::tuple<Op, int, int>, Real> operations_;
  std::map<std::pair<Lookup, std::array<int, 3>>, Real> looked_up_;
  std::map<int, Lookup> lookups_;  // by node
};

inline Real apply(Op op, Real a, Real b) { return a.graph->apply(op, a, b); }
inline Real apply(Op op, Real a) { return a.graph->apply(op, a, a); }

inline Real operator-(Real a) { return apply(Op::Negate, a); }
inline Real operator+(Real a, Real b) { return apply(Op::Add, a, b); }
inline Real operator-(Real a, Real b) { return apply(Op::Subtract, a, b); }
inline Real operator*(Real a, Real b) { return apply(Op::Multiply, a, b); }
inline Real operator/(Real a, Real b) { return apply(Op::Divide, a, b); }
inline Real operator+(Real a, double b) { return a + a.graph->constant(b); }
inline Real operator-(Real a, double b) { return a - a.graph->constant(b); }
inline Real operator-(double a, Real b) { return b.graph->constant(a) - b; }
inline Real operator*(double a, Real b) { return b.graph->constant(a) * b; }

/// The nodes that `roots` are made of, each once, operands before their users.
std::vector<Real> subexpressions(std::span<const Real> roots);

/// The symbols in `roots`, sorted.
std::vector<Symbol> symbols_in(std::span<const Real> roots);

/// The symbols in `roots` that are fields or their derivatives, sorted.
std::vector<Symbol> fields_in(std::span<const Real> roots);

/// The nodes in `roots` that look a value up in a spline.
std::vector<Real> splines_in(std::span<const Real> roots);

/// Whether a symbol of this kind is in `roots`.
bool involves(std::span<const Real> roots, Symbol::Kind kind);

}  // namespace tppinn::expr
