// What connects a run to the job around it: its clock, its requests to stop, and its audience.
#pragma once

#include <chrono>
#include <functional>

#include "tppinn/march/folder.hpp"
#include "tppinn/march/history.hpp"

namespace tppinn::march {

/// Told on the root rank alone.
class Audience {
 public:
  virtual ~Audience() = default;
  virtual void note(const std::string& /*text*/) {}
  /// `done` is the fraction of the horizon that is behind, as far as it can be told.
  virtual void step(const Attempt& /*attempt*/, const HistoryRow& /*row*/, double /*done*/) {}
  virtual void stage(const StageRecord& /*record*/, const std::optional<Errors>& /*errors*/) {}
};

struct Job {
  using Clock = std::chrono::steady_clock;

  FolderPaths paths{};
  bool fresh = false;
  /// Why this rank has been asked to stop, such as "SIGUSR1"; empty if it has not.
  std::function<std::string()> stop_request = [] { return std::string(); };
  std::shared_ptr<Audience> audience = std::make_shared<Audience>();
  Clock::time_point start = Clock::now();

  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(Clock::now() - start).count();
  }
};

}  // namespace tppinn::march
