// The names that expressions may use, and the translation of text into the graph.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "tppinn/expr/jumps.hpp"
#include "tppinn/expr/syntax.hpp"
#include "tppinn/expr/value.hpp"

namespace tppinn::expr {

/// The highest derivative of a field that an expression may hold.
inline constexpr int max_order = 8;

/// An expression of the fields that was differentiated across its jumps at fixed places on an axis.
struct Crossing {
  Real expression;
  Axis axis;
  std::string refusal;  ///< the error to give, unless interfaces can keep it continuous
};

/// The name and the parameters of such as "droplet(x, mu)".
std::pair<std::string, std::vector<std::string>> read_signature(const Source& signature);

/// Constants and functions may be defined in any order. Every fault is an `InputError`.
class Scope {
 public:
  explicit Scope(Graph& graph) : graph_(&graph) {}

  /// Its name is one letter.
  void define_coordinate(Axis axis, const Source& name);
  void define_constant(const std::string& name, const Source& body);
  /// `signature` is such as "droplet(x, mu)".
  void define_function(const std::string& signature, const Source& body);
  /// A complex field takes two components, from `component` on.
  void define_field(const Source& name, int component, bool is_complex);

  /// An unknown, or a series of them in some coordinates; that may be used as NAME(x, t) too.
  void define_unknown(const Source& name, Real value, const std::vector<Axis>& axes = {});

  /// A function that the reader of the config works out. It may throw `std::invalid_argument`.
  using Native = std::function<Value(const std::vector<Value>&)>;
  /// Nothing takes the function away again.
  void define_native(const std::string& name, const Native& function);

  /// The function that `signature` names, such as "air(t)", is worked out by `function`.
  void define_function(const Source& signature, const Native& function);

  /// Translates every constant, so that a fault in an unused one is found too.
  void check_constants();

  /// From now on, a derivative across a jump within the domain is a fault: it would drop a delta.
  void set_domain(const Region& domain) { domain_ = domain; }

  /// `part` is where it will be evaluated, if that is not all of the domain.
  Value expression(const Source& source, const std::optional<Region>& part = std::nullopt);
  /// `LEFT = RIGHT`, as `LEFT - RIGHT`.
  /// With `crossings`, those are added to it and are no fault.
  Value equation(const Source& source, const std::optional<Region>& part = std::nullopt,
                 std::vector<Crossing>* crossings = nullptr);
  /// An expression that must be a real constant.
  double number(const Source& source);

 private:
  struct Definition {
    Source source;
    Syntax body;
    std::vector<std::string> parameters{};  // none for a constant
    std::optional<Value> value{};           // of a constant, once known
    std::vector<Axis> axes{};               // of an unknown function
    Native native{};                        // in place of a body
    bool is_expanding = false;
  };
  /// The text being translated, and what its parameters stand for.
  struct Frame {
    const Source& source;
    std::map<std::string, Value> arguments{};
  };

  void claim(const std::string& name, const std::string& origin) const;
  Value translate_whole(const Syntax& syntax, const Source& source,
                        const std::optional<Region>& part);
  Value translate(const Syntax& syntax, const Frame& frame);
  Value combine(const Syntax& syntax, const Frame& frame);
  Value look_up(const Syntax& name, const Frame& frame);
  std::optional<Value> field_derivative(const Syntax& name, const Frame& frame);
  Value expand(Definition& definition, const Syntax& use, const Frame& frame);
  double real_constant(const Syntax& syntax, const Frame& frame);
  [[nodiscard]] std::vector<std::string> known_names(const Frame& frame) const;

  // In calls.cpp.
  static bool is_builtin(const std::string& name);
  static void expect_arguments(const Syntax& call, const Source& source, std::size_t count);
  [[nodiscard]] Value differentiated(const Value& value, const MultiIndex& order,
                                     const Syntax& syntax, const Source& source) const;
  [[nodiscard]] Real without_placeholders(Real expression) const;
  void require_no_jump(Real expression, const std::function<Real(Real)>& slope_of,
                       const Syntax& syntax, const Source& source,
                       std::optional<Axis> axis = std::nullopt) const;
  Value call(const Syntax& call, const Frame& frame);
  Value call_native(const Native& function, const Syntax& call, const Frame& frame);
  Value differentiate(const Syntax& call, const Frame& frame);
  Value laplacian(const Syntax& call, const Frame& frame);
  Value find_root(const Syntax& call, const Frame& frame);
  std::pair<Symbol, Value> with_placeholder(const Syntax& syntax, const std::string& name,
                                            std::optional<Real> meaning, Frame frame);
  [[nodiscard]] std::vector<std::string> function_names() const;

  Graph* graph_;
  std::map<std::string, Axis> coordinates_;
  std::map<std::string, Value> fields_;
  std::map<std::string, Definition> definitions_;
  std::map<std::string, Native> natives_;
  std::optional<Region> domain_;
  std::optional<Region> region_;                    // of the text being translated
  std::vector<Crossing>* crossings_ = nullptr;      // the same
  std::map<Symbol, std::optional<Real>> meanings_;  // of placeholders
  int depth_ = 0;
  int work_ = 0;
};

}  // namespace tppinn::expr
