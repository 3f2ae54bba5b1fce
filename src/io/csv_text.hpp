// The lines, cells and numbers of a CSV file's text.
#pragma once

#include <boost/tokenizer.hpp>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace tppinn::io {

using Cells = std::vector<std::string>;

inline constexpr std::size_t max_columns = 1024;

struct Line {
  std::string_view text;
  std::int64_t number;
};

/// The lines that hold something, whichever of CR, LF and both ends them.
std::vector<Line> lines_of(std::string_view text);

std::string_view trimmed(std::string_view text, std::string_view blanks = " \t");
/// Also without the no-break spaces that a spreadsheet leaves.
std::string_view without_blanks(std::string_view cell);
/// A spreadsheet's error, such as #DIV/0!, is a cell and no comment.
bool is_comment(std::string_view line);
std::string_view without_comment(std::string_view line);

/// As NumPy, C, R and spreadsheets write a value that is not there.
bool is_gap(const std::string& cell);
/// NaN unless all of the cell is a finite number. It may have a plus or a typeset minus, Fortran's
/// exponent, and perhaps a decimal comma.
double parse_cell(std::string_view cell, bool has_decimal_comma);

/// Splits a line, reusing the cells' memory. A run of spaces is one delimiter.
class Splitter {
 public:
  explicit Splitter(char delimiter)
      : is_spaced_(delimiter == ' '),
        separator_("", is_spaced_ ? " \t" : std::string{delimiter}, "\"") {}

  const Cells& operator()(std::string_view line) {
    std::size_t count = 0;
    separator_.reset();
    for (auto next = line.begin(); count <= max_columns;) {
      if (count == cells_.size()) cells_.emplace_back();
      if (!separator_(next, line.end(), cells_[count])) break;
      if (!is_spaced_ || !cells_[count].empty()) ++count;
    }
    while (count > 0 && trimmed(cells_[count - 1]).empty()) --count;
    for (std::string& stale : std::span(cells_).subspan(count)) stale.clear();
    count_ = count;
    return cells_;
  }
  /// Up to the last cell that holds something; the rest are empty.
  [[nodiscard]] std::size_t count() const { return count_; }

 private:
  bool is_spaced_;
  boost::escaped_list_separator<char> separator_;
  Cells cells_;
  std::size_t count_ = 0;
};

}  // namespace tppinn::io
