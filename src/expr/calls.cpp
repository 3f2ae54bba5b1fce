// The part of a scope that translates calls of the language's own functions.
#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "tppinn/expr/calculus.hpp"
#include "tppinn/expr/enclosure.hpp"
#include "tppinn/expr/scope.hpp"
#include "tppinn/expr/spelling.hpp"
#include "tppinn/expr/tape.hpp"

namespace tppinn::expr {
namespace {

using Kind = Syntax::Kind;

constexpr double least_density = 1e-150;

struct Builtin {
  const char* name;
  std::size_t arguments;
  Op op = Op::Copy;  // Copy: no single operation does it
};
constexpr auto builtins = std::to_array<Builtin>({{"sin", 1, Op::Sin},   {"cos", 1, Op::Cos},
                                                  {"tan", 1, Op::Tan},   {"sinh", 1, Op::Sinh},
                                                  {"cosh", 1, Op::Cosh}, {"tanh", 1, Op::Tanh},
                                                  {"sech", 1, Op::Sech}, {"exp", 1, Op::Exp},
                                                  {"log", 1, Op::Log},   {"sqrt", 1, Op::Sqrt},
                                                  {"abs", 1, Op::Abs},   {"atan", 1, Op::Atan},
                                                  {"step", 1, Op::Step}, {"min", 2, Op::Min},
                                                  {"max", 2, Op::Max},   {"real", 1},
                                                  {"imag", 1},           {"conj", 1},
                                                  {"diff", 3},           {"root", 4},
                                                  {"laplacian", 1},      {"atan2", 2, Op::Atan2},
                                                  {"erf", 1, Op::Erf},   {"arg", 1},
                                                  {"sign", 1, Op::Step}});

const Builtin* find_builtin(const std::string& name) {
  const auto* found = std::ranges::find_if(builtins, [&](auto& b) { return name == b.name; });
  return found == builtins.end() ? nullptr : found;
}

/// Halves [lower, upper], across which `f` changes sign, until it is two neighbouring numbers.
template <class Function>
double bisect(const Function& f, double lower, double upper) {
  if (f(lower) == 0) return lower;
  const bool rises = f(lower) < 0;
  double middle = std::midpoint(lower, upper);
  while (middle != lower && middle != upper) {
    ((f(middle) < 0) == rises ? lower : upper) = middle;
    middle = std::midpoint(lower, upper);
  }
  return upper;
}

}  // namespace

bool Scope::is_builtin(const std::string& name) { return find_builtin(name) != nullptr; }

std::vector<std::string> Scope::function_names() const {
  std::vector<std::string> names;
  for (const auto& entry : definitions_) names.push_back(entry.first);
  for (const Builtin& builtin : builtins) names.emplace_back(builtin.name);
  return names;
}

void Scope::expect_arguments(const Syntax& call, const Source& source, std::size_t count) {
  if (call.operands.size() == count) return;
  throw error_at(source, call.offset,
                 fmt::format("'{}' takes {} argument{}, not {}", call.name, count,
                             count == 1 ? "" : "s", call.operands.size()));
}

Real Scope::without_placeholders(Real expression) const {
  return substitute(expression, [&](const Symbol& symbol) {
    return meanings_.contains(symbol) ? meanings_.at(symbol) : std::nullopt;
  });
}

void Scope::require_no_jump(Real expression, const std::function<Real(Real)>& slope_of,
                            const Syntax& syntax, const Source& source,
                            std::optional<Axis> axis) const {
  auto switches = switches_in(expression, [&](Real level) { return !slope_of(level).is(0); });
  if (!region_ || switches.empty()) return;
  for (Real& level : switches) level = without_placeholders(level);
  expression = without_placeholders(expression);
  auto place = find_jump(expression, switches, *region_);
  if (!place) return;
  if (crossings_ != nullptr && axis && axis != T && !fields_in({&expression, 1}).empty()) {
    crossings_->push_back(
        {expression, *axis, error_at(source, syntax.offset, dropped_delta(*place)).what()});
    std::erase_if(switches, [&](Real level) { return sole_coordinate(level) == axis; });
    place = find_jump(expression, switches, *region_);
  }
  if (place) throw error_at(source, syntax.offset, dropped_delta(*place));
}

Value Scope::differentiated(const Value& value, const MultiIndex& order, const Syntax& syntax,
                            const Source& source) const {
  Value result = value;
  for (const Axis axis : all_axes) {
    const auto slope_of = [&](Real part) { return derivative(part, axis); };
    for (int n = 0; n < order[axis]; ++n) {
      for (const Real part : result.parts()) require_no_jump(part, slope_of, syntax, source, axis);
      result = {slope_of(result.re), slope_of(result.im), value.is_complex};
    }
  }
  for (const Symbol& symbol : fields_in(result.parts())) {
    if (total_order(symbol.order) <= max_order) continue;
    throw error_at(source, syntax.offset,
                   fmt::format("a derivative of order {}; the limit is {}",
                               total_order(symbol.order), max_order));
  }
  return result;
}

Value Scope::call(const Syntax& call, const Frame& frame) {
  if (definitions_.contains(call.name)) return expand(definitions_.at(call.name), call, frame);
  if (natives_.contains(call.name)) return call_native(natives_.at(call.name), call, frame);
  const Builtin* builtin = find_builtin(call.name);
  if (builtin == nullptr) {
    throw error_at(
        frame.source, call.offset,
        fmt::format("unknown function '{}'{}", call.name, suggestion(call.name, function_names())));
  }
  if (call.name == "diff") return differentiate(call, frame);
  expect_arguments(call, frame.source, builtin->arguments);
  if (call.name == "root") return find_root(call, frame);
  if (call.name == "laplacian") return laplacian(call, frame);

  const Value a = translate(call.operands.front(), frame);
  if (call.name == "real") return Value::real(a.re);
  if (call.name == "imag") return Value::real(a.im);
  if (call.name == "conj") return {a.re, -a.im, a.is_complex};
  if (call.name == "arg") return Value::real(apply(Op::Atan2, a.im, a.re));
  // A density that is zero somewhere must leave n*log(n) and its derivatives finite.
  if (builtin->op == Op::Log && !a.is_complex && !fields_in(a.parts()).empty()) {
    return Value::real(apply(Op::Log, a.re + least_density));
  }
  if (builtin->op != Op::Step && builtin->op != Op::Erf && builtin->arguments == 1)
    return apply(builtin->op, a);

  const Value b = builtin->arguments == 1 ? a : translate(call.operands.back(), frame);
  if (a.is_complex || b.is_complex) {
    throw error_at(frame.source, call.offset, fmt::format("'{}' needs real values", call.name));
  }
  if (call.name == "sign") return Value::real(apply(Op::Step, a.re) - apply(Op::Step, -a.re));
  return Value::real(apply(builtin->op, a.re, b.re));
}

Value Scope::call_native(const Native& function, const Syntax& call, const Frame& frame) {
  std::vector<Value> arguments;
  arguments.reserve(call.operands.size());
  for (const Syntax& operand : call.operands) arguments.push_back(translate(operand, frame));
  try {
    return function(arguments);
  } catch (const std::invalid_argument& error) {
    throw error_at(frame.source, call.offset, error.what());
  }
}

Value Scope::laplacian(const Syntax& call, const Frame& frame) {
  const Value operand = translate(call.operands.front(), frame);
  Value sum{graph_->constant(0), graph_->constant(0), operand.is_complex};
  for (const auto& [name, axis] : coordinates_) {
    if (axis != T) sum = sum + differentiated(operand, along(axis, 2), call, frame.source);
  }
  return sum;
}

Value Scope::differentiate(const Syntax& call, const Frame& frame) {
  if (call.operands.size() != 2) expect_arguments(call, frame.source, 3);
  const double times = call.operands.size() == 3 ? real_constant(call.operands[2], frame) : 1;
  if (times != std::round(times) || times < 0 || times > max_order) {
    throw error_at(frame.source, call.operands[2].offset,
                   fmt::format("the order must be a whole number from 0 to {}", max_order));
  }

  const Syntax& variable = call.operands[1];
  const Value argument = translate(variable, frame);
  if (!argument.is_complex && argument.re.op() == Op::Variable &&
      argument.re.symbol().kind == Symbol::Kind::Coordinate) {
    MultiIndex order{};
    order[argument.re.symbol().index] = static_cast<int>(times);
    return differentiated(translate(call.operands[0], frame), order, call, frame.source);
  }
  if (variable.kind != Kind::Name || !frame.arguments.contains(variable.name) ||
      argument.is_complex) {
    throw error_at(frame.source, variable.offset, "expected a coordinate");
  }

  // A function's parameter that stands for, say, `x - 5` or 0: differentiate, then put that in.
  const auto [placeholder, value] =
      with_placeholder(call.operands[0], variable.name, without_placeholders(argument.re), frame);
  const auto slope_of = [&](Real part) { return partial(part, placeholder); };
  const auto finish = [&](Real part) {
    for (int n = 0; n < times; ++n) {
      require_no_jump(part, slope_of, call, frame.source);
      part = slope_of(part);
    }
    return substitute(part, [&](const Symbol& symbol) {
      return symbol == placeholder ? std::optional(argument.re) : std::nullopt;
    });
  };
  return {finish(value.re), finish(value.im), value.is_complex};
}

std::pair<Symbol, Value> Scope::with_placeholder(const Syntax& syntax, const std::string& name,
                                                 std::optional<Real> meaning, Frame frame) {
  const Symbol placeholder = Symbol::datum(depth_);  // differs from any that is further out
  meanings_[placeholder] = meaning;
  frame.arguments.insert_or_assign(name, Value::real(graph_->variable(placeholder)));
  return {placeholder, translate(syntax, frame)};
}

Value Scope::find_root(const Syntax& call, const Frame& frame) {
  const Syntax& unknown = call.operands[1];
  if (unknown.kind != Kind::Name) {
    throw error_at(frame.source, unknown.offset, "expected a name for the unknown");
  }
  const auto [placeholder, value] =
      with_placeholder(call.operands[0], unknown.name, std::nullopt, frame);
  const std::vector symbols{placeholder};
  if (value.is_complex || symbols_in(value.parts()) != symbols) {
    throw error_at(frame.source, call.offset,
                   "'root' needs a real expression of its unknown and of constants");
  }
  const Tape tape(symbols, value.parts());
  const auto f = [&](double x) { return tape.evaluate({{x}}).front().front(); };
  const double lower = real_constant(call.operands[2], frame);
  const double upper = real_constant(call.operands[3], frame);
  if (const double product = f(lower) * f(upper); product > 0 || std::isnan(product)) {
    throw error_at(frame.source, call.offset,
                   fmt::format("no change of sign between {} and {}", lower, upper));
  }
  return Value::real(graph_->constant(bisect(f, lower, upper)));
}

}  // namespace tppinn::expr
