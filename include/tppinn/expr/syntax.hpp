// Text to a syntax tree. Names mean nothing yet: `Scope` gives them their meaning.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tppinn/errors.hpp"

namespace tppinn::expr {

inline constexpr std::size_t max_expression_bytes = 20'000;
inline constexpr int max_nesting = 100;

/// An expression as the user wrote it, and where.
struct Source {
  std::string text;
  std::string origin;  ///< such as "config.toml:12: pde.equations"
};

/// An `InputError` that shows the text with a mark under the byte at `offset`.
InputError error_at(const Source& source, std::size_t offset, const std::string& cause);

struct Syntax {
  enum class Kind : std::uint8_t { Number, Name, Call, Sum, Product, Negate, Invert, Power };
  Kind kind;
  std::size_t offset = 0;
  double number = 0;
  std::string name{};
  std::vector<Syntax>
      operands{};  ///< `a - b` is Sum(a, Negate(b)); `a / b` is Product(a, Invert(b))
};

Syntax parse_expression(const Source& source);

/// Reads `LEFT = RIGHT` as `LEFT - RIGHT`.
Syntax parse_equation(const Source& source);

/// Whether the text is one name, such as `mu1` or `ψ`.
bool is_name(const std::string& text);

}  // namespace tppinn::expr
