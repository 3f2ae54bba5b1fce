#include "tppinn/expr/scope.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <numbers>

#include "tppinn/expr/calculus.hpp"
#include "tppinn/expr/spelling.hpp"

namespace tppinn::expr {
namespace {

using Kind = Syntax::Kind;

// Limits on one expression with its functions written out, which can grow exponentially.
constexpr int max_work = 1'000'000;
constexpr int max_depth = 1'000;

/// Built-in names that a config may give a meaning of its own.
bool gives_way(const std::string& name) {
  return std::ranges::count(std::array{"laplacian", "atan2", "arg", "sign", "erf"}, name) > 0;
}

void expect_finite(const Value& value, const Syntax& syntax, const Source& source) {
  for (const Real part : value.parts()) {
    const double number = part.constant().value_or(0);
    if (std::isfinite(number)) continue;
    const bool is_root = syntax.kind == Kind::Power || syntax.kind == Kind::Call;
    throw error_at(source, syntax.offset,
                   std::isnan(number) && is_root && !value.is_complex
                       ? "the root or logarithm of a negative number; for the complex one, add "
                         "0*i to the argument"
                       : "the value is not finite");
  }
}

}  // namespace

std::pair<std::string, std::vector<std::string>> read_signature(const Source& signature) {
  const Syntax call = parse_expression(signature);
  if (call.kind != Kind::Call)
    throw error_at(signature, 0, "expected a signature, such as f(x, a)");
  std::vector<std::string> parameters;
  for (const Syntax& parameter : call.operands) {
    if (parameter.kind != Kind::Name || std::ranges::count(parameters, parameter.name) > 0)
      throw error_at(signature, parameter.offset, "expected the name of a new parameter");
    parameters.push_back(parameter.name);
  }
  return {call.name, parameters};
}

void Scope::claim(const std::string& name, const std::string& origin) const {
  if (!is_name(name)) {
    throw InputError(fmt::format(
        "{}: '{}' is not a name: that is a letter, then letters, digits or '_'", origin, name));
  }
  const bool is_reserved = name == "i" || name == "pi" || (is_builtin(name) && !gives_way(name));
  if (is_reserved || coordinates_.contains(name) || fields_.contains(name) ||
      definitions_.contains(name)) {
    throw InputError(fmt::format("{}: the name '{}' is already in use", origin, name));
  }
}

void Scope::define_coordinate(Axis axis, const Source& name) {
  claim(name.text, name.origin);
  coordinates_.emplace(name.text, axis);
  graph_->coordinate_names[axis] = name.text;
}

void Scope::define_constant(const std::string& name, const Source& body) {
  claim(name, body.origin);
  definitions_.emplace(name, Definition{.source = body, .body = parse_expression(body)});
}

void Scope::define_function(const std::string& signature, const Source& body) {
  const auto [name, parameters] = read_signature({signature, body.origin});
  claim(name, body.origin);
  definitions_.emplace(
      name, Definition{.source = body, .body = parse_expression(body), .parameters = parameters});
}

void Scope::define_function(const Source& signature, const Native& function) {
  const auto [name, parameters] = read_signature(signature);
  claim(name, signature.origin);
  definitions_.emplace(
      name,
      Definition{.source = signature, .body = {}, .parameters = parameters, .native = function});
}

void Scope::define_field(const Source& name, int component, bool is_complex) {
  claim(name.text, name.origin);
  const Real re = graph_->variable(Symbol::field(component));
  fields_.emplace(name.text,
                  is_complex ? Value::complex(re, graph_->variable(Symbol::field(component + 1)))
                             : Value::real(re));
}

void Scope::define_unknown(const Source& name, Real value, const std::vector<Axis>& axes) {
  claim(name.text, name.origin);
  definitions_.emplace(
      name.text, Definition{.source = name, .body = {}, .value = Value::real(value), .axes = axes});
}

void Scope::define_native(const std::string& name, const Native& function) {
  natives_[name] = function;
  if (!function) natives_.erase(name);
}

void Scope::check_constants() {
  for (const auto& [name, definition] : definitions_) {
    if (definition.parameters.empty()) expression({name, definition.source.origin});
  }
}

Value Scope::expression(const Source& source, const std::optional<Region>& part) {
  crossings_ = nullptr;
  return translate_whole(parse_expression(source), source, part);
}

Value Scope::equation(const Source& source, const std::optional<Region>& part,
                      std::vector<Crossing>* crossings) {
  crossings_ = crossings;
  return translate_whole(parse_equation(source), source, part);
}

double Scope::number(const Source& source) {
  depth_ = work_ = 0;
  crossings_ = nullptr;
  return real_constant(parse_expression(source), {source});
}

Value Scope::translate_whole(const Syntax& syntax, const Source& source,
                             const std::optional<Region>& part) {
  depth_ = work_ = 0;
  region_ = part ? part : domain_;
  try {
    return translate(syntax, {source});
  } catch (const GraphFull& error) {
    throw InputError(fmt::format("{}: {}", source.origin, error.what()));
  }
}

Value Scope::translate(const Syntax& syntax, const Frame& frame) {
  if (++work_ > max_work || ++depth_ > max_depth) {
    throw error_at(frame.source, syntax.offset,
                   "the expression is too large with its functions and constants written out");
  }
  const Value value = combine(syntax, frame);
  expect_finite(value, syntax, frame.source);
  --depth_;
  return value;
}

Value Scope::combine(const Syntax& syntax, const Frame& frame) {
  if (syntax.kind == Kind::Number) return Value::real(graph_->constant(syntax.number));
  if (syntax.kind == Kind::Name) return look_up(syntax, frame);
  if (syntax.kind == Kind::Call) return call(syntax, frame);

  Value result = translate(syntax.operands.front(), frame);
  if (syntax.kind == Kind::Negate) return -result;
  for (const Syntax& operand : std::span(syntax.operands).subspan(1)) {
    const bool is_inverse =
        syntax.kind != Kind::Power &&
        operand.kind == (syntax.kind == Kind::Sum ? Kind::Negate : Kind::Invert);
    const Value next = translate(is_inverse ? operand.operands.front() : operand, frame);
    if (syntax.kind == Kind::Power) {
      result = power(result, next);
    } else if (syntax.kind == Kind::Sum) {
      result = is_inverse ? result - next : result + next;
    } else if (is_inverse && next.re.is(0) && next.im.is(0)) {
      throw error_at(frame.source, operand.offset, "division by zero");
    } else {
      result = is_inverse ? result / next : result * next;
    }
  }
  return result;
}

Value Scope::look_up(const Syntax& name, const Frame& frame) {
  const std::string& word = name.name;
  if (frame.arguments.contains(word)) return frame.arguments.at(word);
  if (word == "i") return Value::complex(graph_->constant(0), graph_->constant(1));
  if (word == "pi") return Value::real(graph_->constant(std::numbers::pi));
  if (coordinates_.contains(word)) {
    return Value::real(graph_->variable(Symbol::coordinate(coordinates_.at(word))));
  }
  if (fields_.contains(word)) return fields_.at(word);
  if (definitions_.contains(word)) return expand(definitions_.at(word), name, frame);
  if (const auto value = field_derivative(name, frame)) return *value;
  if (is_builtin(word)) {
    throw error_at(frame.source, name.offset, fmt::format("'{0}' is a function: {0}(...)", word));
  }
  throw error_at(frame.source, name.offset,
                 fmt::format("unknown name '{}'{}", word, suggestion(word, known_names(frame))));
}

std::optional<Value> Scope::field_derivative(const Syntax& name, const Frame& frame) {
  const std::size_t split = name.name.rfind('_');
  if (split == std::string::npos || split + 1 == name.name.size()) return std::nullopt;
  const std::string stem = name.name.substr(0, split);
  const auto& owners = frame.arguments.contains(stem) ? frame.arguments : fields_;
  if (!owners.contains(stem)) return std::nullopt;

  MultiIndex order{};
  for (std::size_t n = split + 1; n < name.name.size();) {
    const auto axis = std::ranges::find_if(coordinates_, [&](const auto& coordinate) {
      return name.name.substr(n).starts_with(coordinate.first);
    });
    if (axis == coordinates_.end()) {
      throw error_at(frame.source, name.offset + n,
                     fmt::format("unknown name '{}': a derivative's suffix holds only coordinates "
                                 "of the domain",
                                 name.name));
    }
    ++order[axis->second];
    n += axis->first.size();
  }
  return differentiated(owners.at(stem), order, name, frame.source);
}

Value Scope::expand(Definition& definition, const Syntax& use, const Frame& frame) {
  if (!definition.axes.empty() && definition.value && use.kind == Kind::Call) {
    expect_arguments(use, frame.source, definition.axes.size());
    std::vector<std::string> names;
    bool is_as_declared = true;
    for (const Axis axis : definition.axes) {
      is_as_declared &= translate(use.operands[names.size()], frame).parts() ==
                        std::vector{graph_->variable(Symbol::coordinate(axis))};
      names.push_back(graph_->coordinate_names[axis]);
    }
    if (is_as_declared) return *definition.value;
    throw error_at(
        frame.source, use.offset,
        fmt::format("this unknown is only known as {}({})", use.name, fmt::join(names, ", ")));
  }
  if (definition.parameters.empty() && use.kind == Kind::Call) {
    throw error_at(frame.source, use.offset,
                   fmt::format("'{}' is a constant; a product needs '*'", use.name));
  }
  expect_arguments(use, frame.source, definition.parameters.size());
  if (definition.value) return *definition.value;
  if (definition.native) return call_native(definition.native, use, frame);

  Frame inner{definition.source};
  for (std::size_t n = 0; n < use.operands.size(); ++n) {
    inner.arguments.emplace(definition.parameters[n], translate(use.operands[n], frame));
  }
  if (definition.is_expanding) {
    throw error_at(frame.source, use.offset,
                   fmt::format("'{}' is defined in terms of itself", use.name));
  }
  definition.is_expanding = true;
  const Value value = translate(definition.body, inner);
  definition.is_expanding = false;

  if (definition.parameters.empty()) {
    if (std::ranges::any_of(symbols_in(value.parts()), [](const Symbol& symbol) {
          return symbol.kind != Symbol::Kind::Unknown;
        })) {
      throw error_at(definition.source, 0,
                     "a constant cannot depend on coordinates or fields; use [functions]");
    }
    definition.value = value;
  }
  return value;
}

double Scope::real_constant(const Syntax& syntax, const Frame& frame) {
  const Value value = translate(syntax, frame);
  const auto number = value.re.constant();
  if (!number || !value.im.is(0)) {
    throw error_at(frame.source, syntax.offset, "expected a real constant");
  }
  return *number;
}

std::vector<std::string> Scope::known_names(const Frame& frame) const {
  std::vector<std::string> names{"pi"};
  for (const auto& entry : frame.arguments) names.push_back(entry.first);
  for (const auto& entry : definitions_) names.push_back(entry.first);
  for (const auto& entry : coordinates_) names.push_back(entry.first);
  for (const auto& entry : fields_) {
    names.push_back(entry.first);
    for (const auto& [letter, axis] : coordinates_) {
      names.push_back(fmt::format("{}_{}", entry.first, letter));
      if (axis != T) names.push_back(names.back() + letter);
    }
  }
  return names;
}

}  // namespace tppinn::expr
