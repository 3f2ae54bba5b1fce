// solution.h5 and summary.json.
#pragma once

#include "tppinn/inverse/inference.hpp"
#include "tppinn/march/reference_solution.hpp"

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
  std::optional<store::Errors> errors;
  std::vector<double> field_errors;  ///< against the reference, each over its own variation
  std::optional<double> estimate;
  std::vector<double> field_estimates;
  std::string reference_kind = "none";
  std::string reference_remark;
  std::optional<double> reference_error;
  std::vector<Conservation> invariants;
  std::map<std::string, double> final_observables;  ///< none until the horizon has been reached
  std::vector<inverse::Finding> unknowns;
  std::optional<double> misfit, systematic_misfit;
  std::vector<std::pair<stage::StageRecord, std::optional<store::Errors>>> stages;
  std::vector<std::string> devices;  ///< by rank
  /// Of a finished family: the errors and invariants of each of `Family::members`. The run's own
  /// errors are the largest of these.
  std::vector<Summary> members;
};

void write_summary(const stage::RunContext& context, const Summary& summary, const io::Path& path);

/// Marks the summary at `path` as failed, if it says that the run is going on. For a rank that is
/// about to abort the job.
void mark_failed(const io::Path& path, const std::string& message);

/// Evaluates the finished stages, streams them to solution.h5, and fills in what follows from it.
void assemble(const stage::RunContext& context, const ReferenceSolution& reference,
              const store::FolderPaths& paths, Summary& summary);

}  // namespace tppinn::march
