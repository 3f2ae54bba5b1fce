// solution.h5 and summary.json.
#pragma once

#include "tppinn/march/inference.hpp"
#include "tppinn/march/yardstick.hpp"

namespace tppinn::march {

/// The program's version.
const char* version();

enum class Status : std::uint8_t { Running, Done, Inaccurate, Interrupted, Failed };
inline constexpr std::array status_names{"running", "done", "inaccurate", "interrupted", "failed"};

struct Conservation {
  std::string name;
  double first;
  double last;
  double drift;  ///< the largest change from `first`, over the largest integral of the modulus
};

struct Summary {
  Status status = Status::Running;
  std::string message;  ///< why it stopped, or what to do about it
  double wall_seconds = 0;
  Index stage = 1;  ///< where a restart would go on
  Index step = 0;
  std::optional<Errors> errors;
  std::optional<double> estimate;
  std::string reference_kind = "none";
  std::string reference_remark;
  std::optional<double> reference_error;
  std::vector<Conservation> invariants;
  std::vector<Finding> unknowns;
  std::vector<std::pair<StageRecord, std::optional<Errors>>> stages;
  std::vector<std::string> devices;  ///< by rank
};

void write_summary(const Setting& setting, const Summary& summary, const io::Path& path);

/// Marks the summary at `path` as failed, if it says that the run is going on. For a rank that is
/// about to abort the job.
void mark_failed(const io::Path& path, const std::string& message);

/// Evaluates the finished stages, streams them to solution.h5, and fills in what follows from it.
void assemble(const Setting& setting, const Yardstick& yardstick, const FolderPaths& paths,
              Summary& summary);

}  // namespace tppinn::march
