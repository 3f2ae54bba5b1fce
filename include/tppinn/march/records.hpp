// Where a run stands, and what its stages did. These are what checkpoints and stage files hold
// beside the arrays.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tppinn/compute/kernels.hpp"

namespace tppinn::march {

using compute::Index;
using compute::Interval;

/// One try at a stage.
struct Attempt {
  Index stage = 1;  ///< counted from 1
  int retries = 0;
  Interval time;
  std::vector<Index> hidden;
  double target = 0;  ///< the local error that is good enough; zero if there is no tolerance
};

/// What stage control has learnt.
struct Experience {
  double length = 0;         ///< for the next stage
  int size = 0;              ///< how often the default network has been enlarged
  double squared_error = 0;  ///< of the stages so far
  double allowance = 1;  ///< a factor on the targets, raised when more effort has failed to help
  std::vector<double> misses;  ///< local error over target, for this stage's earlier attempts
};

/// The lowest local error so far, to tell when training has stalled.
struct Best {
  double error = 0;
  Index step = 0;
};

struct Progress {
  Attempt attempt;
  Experience experience;
  Index phase = 0;        ///< which of the stage's optimisers is at work
  Index phase_steps = 0;  ///< that it has taken
  Index attempt_steps = 0;
  Index stage_steps = 0;  ///< over all attempts
  Best best;
  std::vector<std::string> stops;  ///< why each earlier optimiser of this attempt stopped
};

struct StageRecord {
  Attempt attempt;
  Index steps = 0;
  double loss = 0;
  double local_error = 0;
  std::vector<std::string> stops;
  Experience experience;  ///< after this stage
};

std::string to_text(const Progress& progress);
std::string to_text(const StageRecord& record);
Progress parse_progress(const std::string& text);
StageRecord parse_stage_record(const std::string& text);

}  // namespace tppinn::march
