#include "io/csv.hpp"

#include <ATen/Parallel.h>
#include <ATen/ops/empty.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "io/advice.hpp"
#include "io/csv_text.hpp"
#include "tppinn/errors.hpp"

namespace tppinn::io {
namespace {

using compute::Index;

constexpr std::uintmax_t max_bytes = std::uintmax_t{1} << 31;
constexpr std::array delimiters{'\t', ';', ',', ' '};
constexpr std::size_t max_lines_above_header = 1000;
constexpr Index rows_per_task = 4096;

Cells cells_of(const Line& line, char delimiter) {
  Splitter split(delimiter);
  Cells cells = split(is_comment(line.text) ? trimmed(line.text, " #%") : line.text);
  cells.resize(split.count());
  for (std::string& cell : cells) cell = std::string(without_blanks(cell));
  return cells;
}

/// What splits a line into numbers, if it is one of those. pandas' header starts with an empty
/// cell.
std::optional<char> delimiter_of_numbers(const Line& line) {
  if (is_comment(line.text)) return std::nullopt;
  for (const char delimiter : delimiters) {
    const Cells cells = cells_of({without_comment(line.text), 0}, delimiter);
    const auto is_number = [&](const std::string& cell) {
      return !std::isnan(parse_cell(cell, delimiter != ','));
    };
    const auto numbers = std::ranges::count_if(cells, is_number);
    if (delimiter == ' ' ? numbers > 0 && numbers == std::ssize(cells)
                         : numbers > 1 && !cells.front().empty())
      return delimiter;
  }
  return std::nullopt;
}

/// Beside other cells, and other than in pandas' header for columns without names.
bool holds_a_number(const Line& line, char delimiter) {
  const Cells cells = cells_of(line, delimiter);
  if (is_comment(line.text) || delimiter == ' ' || cells.size() < 2) return false;
  return !(cells[0].empty() && cells[1] == "0") && std::ranges::any_of(cells, [&](auto& cell) {
    return !std::isnan(parse_cell(cell, delimiter != ','));
  });
}

class CsvFile : public DataFile {
 public:
  CsvFile(const Path& path, Naming naming) : DataFile(path, std::move(naming)) {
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
    take_header();
    rename_columns();
    std::erase_if(rows_, [](const Line& row) { return is_comment(row.text); });
    if (rows_.empty()) fail("there are no rows below the header");
    parse_rows();
  }

  [[nodiscard]] bool is_text(const std::string& name) const override {
    return values_[std::ranges::find(names_, name) - names_.begin()].isnan().all().item<bool>();
  }

 private:
  void take_header() {
    const auto head = std::span(rows_).first(std::min(rows_.size(), max_lines_above_header));
    std::size_t first_row = after_named_header(head);
    if (first_row == 0) first_row = first_numbers(head);
    if (first_row < rows_.size() && naming_.renamed.empty()) {
      const std::string advice =
          how_to_convert_export({std::string_view(text_).begin(), rows_[first_row].text.begin()});
      if (!advice.empty()) fail(advice);
    }
    if (names_.size() > max_columns) fail(fmt::format("there may be {} columns", max_columns));
    rows_.erase(rows_.begin(), rows_.begin() + static_cast<Index>(first_row));
    // pandas gives its index no name, and this one once it has read the file again.
    std::ranges::replace(names_, "Unnamed: 0", "");
  }

  /// The header is the line that names the coordinates. NumPy and gnuplot write theirs as a
  /// comment, so one may be the header; but not if another such line follows before the numbers.
  std::size_t after_named_header(std::span<const Line> head) {
    std::vector<std::string> wanted = naming_.coordinates;
    for (const auto& entry : naming_.renamed) std::erase(wanted, entry.second);
    for (const auto& entry : naming_.renamed) {
      if (!column_number(entry.first)) wanted.push_back(entry.first);
    }
    std::size_t first_row = 0;
    for (std::size_t n = 0; n < head.size() && !wanted.empty(); ++n) {
      if (names_all(head[n], wanted)) {
        first_row = n + 1;
        if (!is_comment(head[n].text) && delimiter_ != ' ') break;
      } else if (first_row > 0 &&
                 trimmed(head[n].text, " \t\"+-.").find_first_of("0123456789") == 0) {
        break;
      }
    }
    // "x (m), t (s)" has the words x and t, but spaces are not what parts its numbers.
    const bool is_misread =
        first_row > 0 && first_row < head.size() && delimiter_ == ' ' &&
        cells_of({without_comment(head[first_row].text), 0}, ' ').size() != names_.size() &&
        !is_comment(head[first_row].text) &&
        std::ranges::any_of(
            names_,
            [](const auto& word) { return word.starts_with('(') || word.starts_with('['); });
    return is_misread ? 0 : first_row;
  }

  /// If it does, it becomes the header.
  bool names_all(const Line& line, const std::vector<std::string>& wanted) {
    for (const char delimiter : delimiters) {
      const Cells cells = cells_of(line, delimiter);
      const auto is_named = [&](const std::string& name) {
        return std::ranges::count(cells, lower_case(name), lower_case) > 0;
      };
      if (!std::ranges::all_of(wanted, is_named)) continue;
      names_ = cells;
      delimiter_ = delimiter;
      return true;
    }
    return false;
  }

  /// The line above the numbers names the columns if it has as many cells. Else they are numbered.
  std::size_t first_numbers(std::span<const Line> head) {
    for (std::size_t n = 0; n < head.size(); ++n) {
      const auto delimiter = delimiter_of_numbers(head[n]);
      if (!delimiter) continue;
      delimiter_ = *delimiter;
      // A row with a faulty cell is still a row, and its fault is reported.
      while (n > 0 && holds_a_number(head[n - 1], delimiter_)) --n;
      std::size_t count = 0;  // a row may end in gaps
      for (const Line& line : head.subspan(n)) {
        if (!is_comment(line.text))
          count = std::max(count, cells_of({without_comment(line.text), 0}, delimiter_).size());
      }
      names_ = n > 0 ? cells_of(head[n - 1], delimiter_) : Cells();
      if (names_.size() == count) return n;
      names_.clear();
      while (names_.size() < count) names_.push_back(std::to_string(names_.size() + 1));
      return n;
    }
    fail(fmt::format("no header line names the columns {}", fmt::join(naming_.coordinates, ", ")));
  }

  /// A # starts a comment, unless cells that the header calls for come after it, as in "run
  /// #3,2.5".
  const Cells& cells_in(Index row, Splitter& split) const {
    const std::string_view line = rows_[row].text;
    std::string_view kept = without_comment(line);
    while (kept.size() < line.size() && delimiter_ != ' ' &&
           std::cmp_less(std::ranges::count(kept, delimiter_) + 1, names_.size())) {
      const std::size_t next = line.find(delimiter_, kept.size());
      if (next == std::string_view::npos) break;
      kept = line.substr(0, next + without_comment(line.substr(next)).size());
    }
    return split(kept);
  }

  void parse_rows() {
    values_ = at::empty({std::ssize(names_), std::ssize(rows_)}, at::kDouble);
    auto values = values_.accessor<double, 2>();
    std::vector<std::size_t> counts(rows_.size());
    at::parallel_for(0, std::ssize(rows_), rows_per_task, [&](Index first, Index end) {
      Splitter split(delimiter_);
      for (Index row = first; row < end; ++row) {
        const Cells& cells = cells_in(row, split);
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
      const Cells& cells = cells_in(row, split);
      return std::string(column < cells.size() ? without_blanks(cells[column]) : "");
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

std::unique_ptr<DataFile> open_csv(const Path& path, Naming naming) {
  return std::make_unique<CsvFile>(path, std::move(naming));
}

}  // namespace tppinn::io
