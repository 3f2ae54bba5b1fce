#include "app/eval.hpp"

#include <ATen/ops/cat.h>
#include <fmt/compile.h>
#include <fmt/ranges.h>

#include "tppinn/march/trained_run.hpp"

namespace tppinn::app {
namespace {

using compute::Index;

constexpr Index rows_per_write = 1 << 16;

/// A header cell that reads back as an observation's does.
std::string heading(std::string text, const char* part) {
  std::erase_if(text, [](unsigned char c) { return c < ' '; });
  if (part != nullptr) {
    text =
        expr::is_name(text) ? fmt::format("{}_{}", text, part) : fmt::format("{}({})", part, text);
  }
  // A spreadsheet would take a leading sign for the start of a formula.
  if (text.find_first_of("+-") == text.find_first_not_of(' ')) text = "(" + text + ")";
  return text.find(',') == std::string::npos ? text : '"' + text + '"';
}

/// `table` is [columns, rows].
void print_rows(const compute::Device& device, const Tensor& table) {
  const auto cells = table.accessor<double, 2>();
  std::vector<fmt::memory_buffer> texts(device.workers());
  for (Index first = 0; first < table.size(1); first += rows_per_write) {
    const comm::Range rows{first, std::min(rows_per_write, table.size(1) - first)};
    device.on_each_worker([&](int worker) {
      fmt::memory_buffer& text = texts[worker];
      text.clear();
      const comm::Range mine = rows.piece(worker, device.workers());
      for (Index row = mine.first; row < mine.end(); ++row) {
        for (Index n = 0; n < cells.size(0); ++n) {
          fmt::format_to(fmt::appender(text), FMT_COMPILE("{}"), cells[n][row]);
          text.push_back(n + 1 < cells.size(0) ? ',' : '\n');
        }
      }
    });
    for (const fmt::memory_buffer& text : texts)
      fmt::print("{}", std::string_view(text.data(), text.size()));
  }
  if (std::fflush(stdout) != 0)
    throw std::system_error(errno, std::generic_category(), "standard output");
}

}  // namespace

void eval(const Options& options, const compute::Device& device) {
  march::TrainedRun run(options.output);
  std::vector<std::string> texts = options.expressions;
  if (texts.empty()) {
    for (const problem::Field& field : run.fields()) texts.push_back(field.name);
  }
  std::vector<std::string> headings = problem::coordinate_names(run.domain());
  const std::vector<problem::Unknown> parameters = run.parameters();
  for (const problem::Unknown& parameter : parameters) headings.push_back(parameter.name);
  const io::Naming naming{.coordinates = headings,
                          .taken = problem::exact_names(run.domain(), run.fields()),
                          .renamed = options.columns};
  const Tensor points =
      problem::read_points(*io::DataFile::open(options.points, naming), run.domain(), parameters);
  const Tensor coordinates =
      at::cat({points.slice(0, 0, run.domain().dimensions()), points.slice(0, expr::T)});

  std::vector<expr::Real> parts;
  for (const std::string& text : texts) {
    const expr::Value value = run.translate(text);
    std::ranges::copy(value.parts(), std::back_inserter(parts));
    headings.push_back(heading(text, value.is_complex ? "real" : nullptr));
    if (value.is_complex) headings.push_back(heading(text, "imag"));
  }
  const Tensor values = run.evaluate(device, parts, points);
  fmt::print("{}\n", fmt::join(headings, ","));
  print_rows(device, at::cat({coordinates, values}));
}

}  // namespace tppinn::app
