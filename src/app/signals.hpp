// The reasons for a job to stop early: a signal, `--max-time`, or Slurm's deadline.
#pragma once

#include <functional>
#include <optional>
#include <string>

namespace tppinn::app {

/// From now on SIGUSR1, SIGINT and SIGTERM only ask the run to stop. A second SIGINT ends it.
void catch_signals();

/// For commands that have nothing to save: those signals end the program again.
void release_signals();

/// Returns a function that names what asks this rank to stop, if anything does. `max_seconds`
/// counts from now.
std::function<std::string()> stop_requests(std::optional<double> max_seconds);

}  // namespace tppinn::app
