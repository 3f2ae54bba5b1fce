// Any bytes must give an equation whose tape runs, or an `InputError`.
#include "tppinn/errors.hpp"
#include "tppinn/expr/calculus.hpp"
#include "tppinn/expr/scope.hpp"
#include "tppinn/expr/tape.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  using namespace tppinn::expr;
  Graph graph;
  Scope scope(graph);
  for (const Axis axis : all_axes) scope.define_coordinate(axis, {{"xyzt"[axis]}, "domain"});
  scope.define_field({"psi", "field"}, 0, true);
  scope.define_field({"u", "field"}, 2, false);
  scope.define_constant("G", {"1/2", "constant"});
  scope.define_function("f(s, a)", {"diff(a*sech(s), s) + a_x", "function"});
  const Source source{{bytes, size}, "fuzzed"};
  try {
    const Value value = source.text.find('=') == std::string::npos ? scope.expression(source)
                                                                   : scope.equation(source);
    const std::vector<Symbol> symbols = symbols_in(value.parts());
    static_cast<void>(
        Tape(symbols, value.parts()).evaluate(std::vector(symbols.size(), Column{0.5})));
  } catch (const tppinn::InputError&) {  // NOLINT(bugprone-empty-catch)
  }
  return 0;
}
