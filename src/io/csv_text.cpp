#include "io/csv_text.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <charconv>
#include <cmath>

#include "tppinn/io/data_file.hpp"

namespace tppinn::io {
namespace {

/// NaN unless all of the text is a finite number.
double parse_number(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() && std::isfinite(value) ? value : std::nan("");
}

}  // namespace

std::string_view trimmed(std::string_view text, std::string_view blanks) {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::string_view without_blanks(std::string_view cell) {
  constexpr std::string_view no_break = "\u00a0";
  for (cell = trimmed(cell); cell.starts_with(no_break);)
    cell = trimmed(cell.substr(no_break.size()));
  while (cell.ends_with(no_break)) cell = trimmed(cell.substr(0, cell.size() - no_break.size()));
  return cell;
}

bool is_comment(std::string_view line) {
  const std::string_view text = trimmed(line, " \t\"");
  if (!text.starts_with('#')) return text.starts_with('%');
  const std::string_view word = text.substr(0, text.find_first_of(" \t,;\""));
  return word.size() < 4 || (word != "#N/A" && !word.ends_with('!') && !word.ends_with('?'));
}

std::string_view without_comment(std::string_view line) {
  std::size_t start = line.find(" #");
  while (start != std::string_view::npos && !is_comment(line.substr(start)))
    start = line.find(" #", start + 1);
  return line.substr(0, start);
}

bool is_gap(const std::string& cell) {
  constexpr std::array words{"", "nan", "-nan", "na", "n/a", "#n/a"};
  return std::ranges::count(words, lower_case(cell)) > 0;
}

std::vector<Line> lines_of(std::string_view text) {
  std::vector<Line> lines;
  for (std::int64_t number = 1; !text.empty(); ++number) {
    const std::size_t length =
        std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; }) - text.begin();
    if (!trimmed(text.substr(0, length), " \t,;\"\x1a").empty())
      lines.push_back({text.substr(0, length), number});
    text.remove_prefix(length);
    text.remove_prefix(std::min<std::size_t>(text.size(), text.starts_with("\r\n") ? 2 : 1));
  }
  return lines;
}

double parse_cell(std::string_view cell, bool has_decimal_comma) {
  if (const double plain = parse_number(cell); !std::isnan(plain)) return plain;
  std::string text(without_blanks(cell));
  for (const char* minus : {"\u2212", "\u2013"}) boost::replace_all(text, minus, "-");
  std::ranges::replace_if(text, [](char c) { return c == 'D' || c == 'd'; }, 'e');
  if (has_decimal_comma) std::ranges::replace(text, ',', '.');
  return parse_number(text.starts_with('+') && !text.starts_with("+-") ? text.substr(1) : text);
}

}  // namespace tppinn::io
