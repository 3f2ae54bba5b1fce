#include "io/csv.hpp"

#include <ATen/Parallel.h>
#include <ATen/ops/empty.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <boost/tokenizer.hpp>
#include <charconv>

#include "tppinn/errors.hpp"

namespace tppinn::io {
namespace {

using compute::Index;
using Cells = std::vector<std::string>;

constexpr std::uintmax_t max_bytes = std::uintmax_t{1} << 31;
constexpr std::size_t max_columns = 1024;
constexpr std::size_t max_lines_above_header = 1000;
constexpr Index rows_per_task = 4096;

struct Line {
  std::string_view text;
  Index number;
};

std::string_view trimmed(std::string_view text, std::string_view blanks = " \t") {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

/// A spreadsheet's error, such as #DIV/0!, is a cell and no comment.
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

/// As NumPy, C, R and spreadsheets write a value that is not there.
bool is_gap(const std::string& cell) {
  constexpr std::array words{"", "nan", "-nan", "na", "n/a", "#n/a"};
  return std::ranges::count(words, lower_case(cell)) > 0;
}

/// The lines that hold something, whichever of CR, LF and both ends them.
std::vector<Line> lines_of(std::string_view text) {
  std::vector<Line> lines;
  for (Index number = 1; !text.empty(); ++number) {
    const std::size_t length =
        std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; }) - text.begin();
    if (!trimmed(text.substr(0, length), " \t,;\"\x1a").empty())
      lines.push_back({text.substr(0, length), number});
    text.remove_prefix(length);
    text.remove_prefix(std::min<std::size_t>(text.size(), text.starts_with("\r\n") ? 2 : 1));
  }
  return lines;
}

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

/// NaN unless all of the text is a finite number.
double parse_number(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() && std::isfinite(value) ? value : std::nan("");
}

/// The same, with a plus or a typeset minus, Fortran's exponent, and perhaps a decimal comma.
double parse_cell(std::string_view cell, bool has_decimal_comma) {
  if (const double plain = parse_number(cell); !std::isnan(plain)) return plain;
  std::string text(trimmed(cell, " \t\xc2\xa0"));
  for (const char* minus : {"\u2212", "\u2013"}) boost::replace_all(text, minus, "-");
  std::ranges::replace_if(text, [](char c) { return c == 'D' || c == 'd'; }, 'e');
  if (has_decimal_comma) std::ranges::replace(text, ',', '.');
  return parse_number(text.starts_with('+') && !text.starts_with("+-") ? text.substr(1) : text);
}

class CsvFile : public DataFile {
 public:
  CsvFile(const Path& path, const std::vector<std::string>& coordinates,
          std::vector<std::string> taken)
      : DataFile(path, std::move(taken)) {
    try {
      if (is_regular_file(path) && file_size(path) > max_bytes)
        fail("a CSV file may have 2 GiB; use HDF5");
      text_ = read_file(path);
    } catch (const std::system_error& error) {
      throw InputError(error.what());
    }
    if (text_.find('\0') != std::string::npos)
      fail("it is not text in UTF-8; save it as CSV in UTF-8");
    rows_ = lines_of(std::string_view(text_).substr(text_.starts_with("\ufeff") ? 3 : 0));
    take_header(coordinates);
    std::erase_if(rows_, [](const Line& row) { return is_comment(row.text); });
    if (rows_.empty()) fail("there are no rows below the header");
    parse_rows();
  }

  [[nodiscard]] bool is_text(const std::string& name) const override {
    return values_[std::ranges::find(names_, name) - names_.begin()].isnan().all().item<bool>();
  }

 private:
  /// NumPy and gnuplot write their header as a comment, so one may be the header; but not if
  /// another line that names the coordinates follows before the numbers start.
  void take_header(const std::vector<std::string>& coordinates) {
    std::size_t first_row = 0;
    for (std::size_t n = 0; n < std::min(rows_.size(), max_lines_above_header); ++n) {
      if (names_coordinates(rows_[n], coordinates)) {
        first_row = n + 1;
        if (!is_comment(rows_[n].text) && delimiter_ != ' ') break;
      } else if (first_row > 0 &&
                 trimmed(rows_[n].text, " \t\"+-.").find_first_of("0123456789") == 0) {
        break;
      }
    }
    if (first_row == 0)
      fail(fmt::format("no header line names the columns {}", fmt::join(coordinates, ", ")));
    if (names_.size() > max_columns) fail(fmt::format("there may be {} columns", max_columns));
    rows_.erase(rows_.begin(), rows_.begin() + static_cast<Index>(first_row));
  }

  /// If it does, it becomes the header.
  bool names_coordinates(const Line& line, const std::vector<std::string>& coordinates) {
    for (const char delimiter : {'\t', ';', ',', ' '}) {
      Splitter split(delimiter);
      Cells cells = split(is_comment(line.text) ? trimmed(line.text, " #%") : line.text);
      cells.resize(split.count());
      for (std::string& cell : cells) cell = std::string(trimmed(cell, " \t\xc2\xa0"));
      const auto is_named = [&](const std::string& name) {
        return std::ranges::count(cells, name, lower_case) > 0;
      };
      if (!std::ranges::all_of(coordinates, is_named)) continue;
      names_ = cells;
      delimiter_ = delimiter;
      return true;
    }
    return false;
  }

  void parse_rows() {
    values_ = at::empty({std::ssize(names_), std::ssize(rows_)}, at::kDouble);
    auto values = values_.accessor<double, 2>();
    std::vector<std::size_t> counts(rows_.size());
    at::parallel_for(0, std::ssize(rows_), rows_per_task, [&](Index first, Index end) {
      Splitter split(delimiter_);
      for (Index row = first; row < end; ++row) {
        const Cells& cells = split(without_comment(rows_[row].text));
        counts[row] = split.count();
        for (Index n = 0; n < std::ssize(names_); ++n) {
          values[n][row] =
              parse_cell(n < std::ssize(cells) ? cells[n] : std::string_view(), delimiter_ != ',');
        }
      }
    });
    const auto is_misaligned = [&](std::size_t count) {
      return count > names_.size() || (delimiter_ == ' ' && count < names_.size());
    };
    if (const auto odd = std::ranges::find_if(counts, is_misaligned); odd != counts.end()) {
      fail_at(odd - counts.begin(),
              fmt::format("{} cells, and the header has {}", *odd, names_.size()));
    }
  }

  [[nodiscard]] Tensor read(std::size_t column) const override {
    Tensor values = values_[static_cast<Index>(column)];
    Splitter split(delimiter_);
    const auto cell = [&](Index row) {
      const Cells& cells = split(without_comment(rows_[row].text));
      return std::string(column < cells.size() ? trimmed(cells[column], " \t\xc2\xa0") : "");
    };
    const auto numbers = values.accessor<double, 1>();
    for (Index row = 0; row < std::ssize(rows_); ++row) {
      if (!std::isnan(numbers[row]) || is_gap(cell(row))) continue;
      fail_at(row, fmt::format("{} is '{:.40}', which is not a finite number", names_[column],
                               cell(row)));
    }

    // Beside decimal points, a comma may as well set thousands apart, and the other way round.
    if (delimiter_ == ',' ||
        text_.find(',', rows_.front().text.data() - text_.data()) == std::string::npos)
      return values;
    for (Index row = 0, points = 0, commas = 0; row < std::ssize(rows_); ++row) {
      const std::string text = cell(row);
      points += std::ranges::count(text, '.');
      commas += std::ranges::count(text, ',');
      if (points == 0 || commas == 0) continue;
      fail_at(row,
              fmt::format("{} mixes decimal commas and points, as in '{}'", names_[column], text));
    }
    return values;
  }

  [[nodiscard]] std::string row_name(Index place) const override {
    return fmt::format("row {}", rows_[place].number);
  }

  std::string text_;
  std::vector<Line> rows_;
  char delimiter_ = ',';
  Tensor values_;  // [columns, rows]; NaN where a cell is no number
};

}  // namespace

std::unique_ptr<DataFile> open_csv(const Path& path, const std::vector<std::string>& coordinates,
                                   std::vector<std::string> taken) {
  return std::make_unique<CsvFile>(path, coordinates, std::move(taken));
}

}  // namespace tppinn::io
