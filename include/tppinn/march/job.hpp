// What connects a run to the job around it: its clock, its requests to stop, and its observer.
#pragma once

#include <chrono>
#include <functional>

#include "tppinn/store/folder.hpp"
#include "tppinn/store/history.hpp"

namespace tppinn::march {

using compute::Index;
using compute::Interval;

/// Told on the root rank alone.
class Observer {
 public:
  virtual ~Observer() = default;
  virtual void note(const std::string& /*text*/) {}
  /// `done` is the fraction of the horizon that is behind, as far as it can be told.
  virtual void step(const stage::Attempt& /*attempt*/, const store::HistoryRow& /*row*/,
                    double /*done*/) {}
  virtual void stage(const stage::StageRecord& /*record*/,
                     const std::optional<store::Errors>& /*errors*/) {}
};

struct Job {
  using Clock = std::chrono::steady_clock;

  store::FolderPaths paths{};
  bool fresh = false;
  /// Why this rank has been asked to stop, such as "SIGUSR1"; empty if it has not.
  std::function<std::string()> stop_request = [] { return std::string(); };
  std::shared_ptr<Observer> observer = std::make_shared<Observer>();
  Clock::time_point start = Clock::now();

  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(Clock::now() - start).count();
  }
};

}  // namespace tppinn::march
