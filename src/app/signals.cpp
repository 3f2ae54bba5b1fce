#include "app/signals.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdlib>

namespace tppinn::app {
namespace {

// A handler can reach nothing but a global.
std::atomic<int> received = 0;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

constexpr std::array stop_signals{SIGUSR1, SIGINT, SIGTERM};

void remember(int signal) { received = signal; }

/// Seconds until we should stop for Slurm: a minute before it does, or a tenth of a short job.
std::optional<double> slurm_seconds() {
  const char* end = std::getenv("SLURM_JOB_END_TIME");
  const double deadline = end != nullptr ? std::strtod(end, nullptr) : 0;
  if (deadline <= 0) return std::nullopt;
  const double left =
      deadline -
      std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
  return left - std::clamp(left / 10, 3.0, 60.0);
}

}  // namespace

void catch_signals() {
  std::signal(SIGXFSZ, SIG_IGN);  // a quota then fails the write, as a full disk does
  for (const int signal : stop_signals) {
    struct sigaction action{};
    action.sa_handler = remember;
    action.sa_flags = static_cast<int>(SA_RESTART | (signal == SIGINT ? SA_RESETHAND : 0));
    sigaction(signal, &action, nullptr);
  }
}

void release_signals() {
  for (const int signal : stop_signals) std::signal(signal, SIG_DFL);
  if (received != 0) std::raise(received);
}

std::function<std::string()> stop_requests(std::optional<double> max_seconds) {
  return [max_seconds, slurm = slurm_seconds(),
          start = std::chrono::steady_clock::now()]() -> std::string {
    if (const int signal = received; signal != 0) {
      return signal == SIGUSR1 ? "SIGUSR1" : signal == SIGINT ? "SIGINT" : "SIGTERM";
    }
    const double seconds =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    if (max_seconds && seconds >= *max_seconds) return "--max-time";
    return slurm && seconds >= *slurm ? "Slurm's deadline" : "";
  };
}

}  // namespace tppinn::app
