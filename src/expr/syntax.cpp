#include "tppinn/expr/syntax.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <string_view>

namespace tppinn::expr {
namespace {

using Kind = Syntax::Kind;

/// What a PDF or a word processor puts in place of the ASCII sign.
struct Lookalike {
  std::string_view text;
  char meaning;
};
constexpr auto lookalikes = std::to_array<Lookalike>({{"**", '^'},
                                                      {"\u2212", '-'},
                                                      {"\u2013", '-'},
                                                      {"\u00d7", '*'},
                                                      {"\u00b7", '*'},
                                                      {"\u2217", '*'},
                                                      {"\u00a0", ' '},
                                                      {"\u2009", ' '},
                                                      {"\t", ' '},
                                                      {"\r", ' '},
                                                      {"\n", ' '}});

Lookalike first_sign(std::string_view text) {
  for (const Lookalike& lookalike : lookalikes) {
    if (text.starts_with(lookalike.text)) return lookalike;
  }
  return {text.substr(0, 1), text.empty() ? '\0' : text.front()};
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || static_cast<unsigned char>(c) > 127;
}

std::size_t name_length(std::string_view text) {
  std::size_t length = 0;
  for (; length < text.size(); ++length) {
    const char c = first_sign(text.substr(length)).meaning;
    if (!is_letter(c) && (length == 0 || (!is_digit(c) && c != '_'))) break;
  }
  return length;
}

Syntax wrap(Kind kind, std::size_t offset, Syntax operand) {
  Syntax result{.kind = kind, .offset = offset};
  result.operands.push_back(std::move(operand));
  return result;
}

class Parser {
 public:
  explicit Parser(const Source& source) : source_(source) {
    if (source.text.size() > max_expression_bytes) {
      throw InputError(fmt::format("{}: the expression has {} characters; the limit is {}",
                                   source.origin, source.text.size(), max_expression_bytes));
    }
  }

  Syntax whole_expression() { return at_end(sum()); }

  Syntax whole_equation() {
    Syntax difference = wrap(Kind::Sum, 0, sum());
    if (peek() == '\0') fail("an equation is LEFT = RIGHT, and this one has no '='");
    if (!accept('=')) unexpected("an operator or '='");
    difference.operands.push_back(wrap(Kind::Negate, 0, sum()));
    return at_end(std::move(difference));
  }

 private:
  Syntax at_end(Syntax syntax) {
    peek();
    if (!rest().empty()) unexpected("an operator");
    return syntax;
  }

  Syntax sum() { return chain(Kind::Sum, '+', '-', Kind::Negate, &Parser::product); }
  Syntax product() { return chain(Kind::Product, '*', '/', Kind::Invert, &Parser::signed_power); }

  Syntax chain(Kind kind, char forward, char backward, Kind inverse, Syntax (Parser::*operand)()) {
    Syntax result = wrap(kind, position_, (this->*operand)());
    for (char sign = peek(); sign == forward || sign == backward; sign = peek()) {
      const std::size_t offset = position_;
      accept(sign);
      Syntax next = (this->*operand)();
      result.operands.push_back(sign == forward ? std::move(next)
                                                : wrap(inverse, offset, std::move(next)));
    }
    return result.operands.size() == 1 ? std::move(result.operands.front()) : std::move(result);
  }

  // Every level of nesting passes through here.
  Syntax signed_power() {
    if (++depth_ > max_nesting) fail(fmt::format("nested more than {} deep", max_nesting));
    const std::size_t offset = position_;
    Syntax result = accept('-')   ? wrap(Kind::Negate, offset, signed_power())
                    : accept('+') ? signed_power()
                                  : power();
    --depth_;
    return result;
  }

  Syntax power() {
    Syntax base = atom();
    if (peek() != '^') return base;
    Syntax result = wrap(Kind::Power, position_, std::move(base));
    accept('^');
    result.operands.push_back(signed_power());
    return result;
  }

  Syntax atom() {
    if (accept('(')) {
      Syntax inner = sum();
      if (!accept(')')) unexpected("')'");
      return inner;
    }
    if (is_digit(peek()) || peek() == '.') return number();
    const std::size_t length = name_length(rest());
    if (length == 0) unexpected("a number, a name or '('");

    Syntax result{
        .kind = Kind::Name, .offset = position_, .name = std::string(rest().substr(0, length))};
    position_ += length;
    if (accept('(')) {
      result.kind = Kind::Call;
      result.operands.push_back(sum());
      while (accept(',')) result.operands.push_back(sum());
      if (!accept(')')) unexpected("',' or ')'");
    }
    return result;
  }

  Syntax number() {
    Syntax result{.kind = Kind::Number, .offset = position_};
    const std::string_view text = rest();
    const auto [end, error] = std::from_chars(text.begin(), text.end(), result.number);
    if (error != std::errc()) fail("not a number that float64 holds");
    position_ += end - text.begin();
    return result;
  }

  [[nodiscard]] std::string_view rest() const {
    return std::string_view(source_.text).substr(position_);
  }

  /// Skips blanks and returns the next sign, or '\0' at the end.
  char peek() {
    while (first_sign(rest()).meaning == ' ') position_ += first_sign(rest()).text.size();
    return first_sign(rest()).meaning;
  }

  bool accept(char sign) {
    if (peek() != sign) return false;
    position_ += first_sign(rest()).text.size();
    return true;
  }

  [[noreturn]] void unexpected(std::string_view wanted) {
    const char next = peek();
    if (rest().empty()) fail(fmt::format("expected {}, but the expression ends", wanted));
    const bool starts_factor = is_letter(next) || is_digit(next) || next == '(';
    fail(fmt::format("expected {}{}", wanted, starts_factor ? "; a product needs '*'" : ""));
  }

  [[noreturn]] void fail(const std::string& cause) const {
    throw error_at(source_, position_, cause);
  }

  const Source& source_;
  std::size_t position_ = 0;
  int depth_ = 0;
};

}  // namespace

InputError error_at(const Source& source, std::size_t offset, const std::string& cause) {
  const auto starts_character = [](char c) { return (c & 0xC0) != 0x80; };
  const auto column = std::ranges::count_if(source.text.substr(0, offset), starts_character);
  std::string line = source.text;
  std::ranges::replace_if(line, [](char c) { return static_cast<unsigned char>(c) < ' '; }, ' ');
  return InputError{fmt::format("{}: {} (column {})\n    {}\n    {:>{}}", source.origin, cause,
                                column + 1, line, '^', column + 1)};
}

Syntax parse_expression(const Source& source) { return Parser(source).whole_expression(); }
Syntax parse_equation(const Source& source) { return Parser(source).whole_equation(); }
bool is_name(const std::string& text) { return !text.empty() && name_length(text) == text.size(); }

}  // namespace tppinn::expr
