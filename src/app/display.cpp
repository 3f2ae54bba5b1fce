#include "app/display.hpp"

#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

namespace tppinn::app {
namespace {

constexpr double terminal_seconds = 0.1;
constexpr double log_seconds = 30;
constexpr int bar_width = 12;
constexpr std::size_t most_table_rows = 40;

// mpirun gives each rank a pseudo-terminal wherever its own output goes, so it is asked instead.
bool prints_to_terminal() {
  if (isatty(STDOUT_FILENO) == 0) return false;
  if (std::getenv("PMIX_RANK") == nullptr) return true;
  std::error_code unknown;
  const std::string target =
      std::filesystem::read_symlink(fmt::format("/proc/{}/fd/1", getppid()), unknown);
  return target.starts_with("/dev/pts/") || target.starts_with("/dev/tty");
}

std::string span_of(const stage::Attempt& attempt) {
  return fmt::format("{:.5g} to {:.5g}", attempt.time.lower, attempt.time.upper);
}

void print_stages(const march::Summary& summary) {
  constexpr const char* layout = "{:>5}  {:<20} {:>7}  {:>8}  {:>8}  {}\n";
  fmt::print("\n");
  fmt::print(layout, "stage", "t", "steps", "loss", "error", "stopped by");
  const std::size_t count = summary.stages.size();
  for (std::size_t n = 0; n < count; ++n) {
    if (count > most_table_rows && n == most_table_rows / 2) {
      fmt::print("  ...  ({} more in summary.json)\n", count - most_table_rows);
      n = count - (most_table_rows / 2);
    }
    const auto& [record, errors] = summary.stages[n];
    fmt::print(layout, record.attempt.stage, span_of(record.attempt), record.steps,
               fmt::format("{:.2e}", record.loss), errors ? fmt::format("{:.2e}", errors->l2) : "-",
               fmt::join(record.stops, ", "));
  }
}

}  // namespace

std::string printable(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char c) { return (c < ' ' && c != '\n') || c == 127; }, ' ');
  return text;
}

std::string format_duration(double seconds) {
  const auto whole = std::llround(seconds);
  if (seconds < 10) return fmt::format("{:.1f} s", seconds);
  if (whole < 120) return fmt::format("{} s", whole);
  if (whole < 7200) return fmt::format("{} min {} s", whole / 60, whole % 60);
  return fmt::format("{} h {} min", whole / 3600, whole / 60 % 60);
}

Display::Display() : is_terminal_(prints_to_terminal()) {}

void Display::note(const std::string& text) {
  fmt::print("{}{}\n", is_terminal_ ? "\r\033[K" : "", printable(text));
  std::fflush(stdout);
}

void Display::step(const stage::Attempt& attempt, const store::HistoryRow& row, double done) {
  if (past_.empty()) last_shown_ = row.seconds;
  // A run that starts again is further back.
  if (!past_.empty() && done < past_.front().done) past_.clear();
  if (past_.empty() || row.seconds - past_.back().seconds >= terminal_seconds)
    past_.push_back({row.seconds, done});
  if (row.seconds - last_shown_ < (is_terminal_ ? terminal_seconds : log_seconds)) return;
  last_shown_ = row.seconds;
  // The pace of the last third, if that is the slower: a run that refines slows down.
  const auto pace_since = [&](const Moment& then) {
    return (done - then.done) / (row.seconds - then.seconds);
  };
  const double recently = std::lerp(past_.front().seconds, row.seconds, 2.0 / 3);
  const double rate = std::min(
      pace_since(past_.front()),
      pace_since(*std::prev(std::ranges::upper_bound(past_, recently, {}, &Moment::seconds))));
  const std::string state =
      fmt::format("stage {}, step {}, loss {:.2e}, {} left", attempt.stage, row.step, row.loss,
                  rate > 0 ? format_duration((1 - done) / rate) : "?");
  if (!is_terminal_) {
    note(state);
    return;
  }
  const std::string bar(static_cast<std::size_t>(std::clamp(done, 0.0, 1.0) * bar_width), '#');
  fmt::print("\r\033[K[{:.<{}}] {:3.0f}% {}", bar, bar_width, 100 * done, state);
  std::fflush(stdout);
}

void Display::stage(const stage::StageRecord& record, const std::optional<store::Errors>& errors) {
  if (is_terminal_) return;
  note(fmt::format("stage {} finished: t = {}, {} patch(es), {} steps, loss {:.2e}{}",
                   record.attempt.stage, span_of(record.attempt),
                   network::Partition{{}, record.attempt.cuts}.count(), record.steps, record.loss,
                   errors ? fmt::format(", error {:.2e}", errors->l2) : ""));
}

void Display::close(const march::Summary& summary, const io::Path& folder) {
  if (is_terminal_) fmt::print("\r\033[K");
  if (!summary.stages.empty()) print_stages(summary);
  fmt::print("\n");
  for (const march::Conservation& invariant : summary.invariants) {
    note(fmt::format("{}: {:.7g}, drift {:.1e}", invariant.name, invariant.first, invariant.drift));
  }
  for (const inverse::Finding& unknown : summary.unknowns) {
    const auto most = unknown.values.max().item<double>();
    note(fmt::format("{} = {:.8g}{}, standard error {:.1e}", unknown.name,
                     unknown.values.min().item<double>(),
                     unknown.axes.empty() ? "" : fmt::format(" to {:.8g}", most),
                     unknown.standard_errors.max().item<double>()));
  }
  if (const auto& misfit = summary.misfit) {
    const double systematic = summary.systematic_misfit.value_or(0);
    note(fmt::format("misfit: {:.1e} of the data's variation, {}", *misfit,
                     systematic > 0 ? fmt::format("of which {:.1e} is systematic", systematic)
                                    : "and scattered as noise is"));
  }
  if (const auto& errors = summary.errors)
    note(fmt::format("error: {:.2e} (l2), {:.2e} (l2_modulus)", errors->l2, errors->l2_modulus));
  if (const auto& estimate = summary.estimate)
    note(fmt::format("estimated error: {:.1e}", *estimate));
  note(fmt::format("{} after {}: {}", march::status_names.at(static_cast<int>(summary.status)),
                   format_duration(summary.wall_seconds), folder.string()));
  if (!summary.message.empty()) fmt::print(stderr, "tppinn-mpi: {}\n", printable(summary.message));
}

}  // namespace tppinn::app
