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

/// Collects a solution, some times after others, and writes it.
class SolutionWriter {
 public:
  SolutionWriter(const Setting& setting, problem::Grid grid);

  /// What `append` needs for some of the output times: the fields on the output grid, and, if
  /// there are observables, what they depend on, on the quadrature grid.
  [[nodiscard]] std::vector<reference::Request> requests(comm::Range times) const;
  void append(const std::vector<reference::Request>& requests, const std::vector<Tensor>& answers,
              const std::vector<double>& unknowns = {});

  /// [components, times so far, z, y, x].
  [[nodiscard]] Tensor values() const { return values_.slice(1, 0, filled_); }
  [[nodiscard]] std::vector<Conservation> drifts() const;
  /// `reference` may be undefined. Does nothing if there are no times yet.
  void write(const io::Path& path, const Tensor& reference,
             const std::vector<Finding>& unknowns = {}) const;

 private:
  const Setting* setting_;
  problem::Grid grid_;
  std::vector<expr::Real> densities_;  // each observable's real and imaginary part
  Tensor values_;
  Tensor integrals_;  // [densities, t]
  Tensor magnitudes_;
  Index filled_ = 0;
};

/// Evaluates the finished stages, writes solution.h5, and fills in what follows from it.
void assemble(const Setting& setting, const Yardstick& yardstick, const FolderPaths& paths,
              Summary& summary);

}  // namespace tppinn::march
