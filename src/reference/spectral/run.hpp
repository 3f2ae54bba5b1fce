// One solve over the horizon, at one resolution.
#pragma once

#include "reference/spectral/grid.hpp"
#include "reference/spectral/schedule.hpp"
#include "reference/spectral/vault.hpp"

namespace tppinn::reference {

/// What all the solves for one answer share.
struct Task {
  /// Collective. The arguments must outlive this.
  Task(const problem::Problem& posed, const std::vector<Request>& asked,
       const comm::Communicator& group, const SpectralOptions& chosen, Index least_steps);

  const problem::Problem& problem;
  const std::vector<Request>& requests;
  const comm::Communicator& ranks;
  const SpectralOptions& options;
  at::Device place;
  SplitSystem system;
  Schedule schedule;
  int keepers;  ///< as in `SpectralSolution`
};

struct Run {
  SpectralSolution solution;
  std::optional<double> overflow_time;
};

/// Collective. The resolution's steps are a multiple of the schedule's. It goes on from `resume`,
/// if that has a state, and saves its own progress together with `earlier`.
Run run_once(const Task& task, Resolution resolution, const Kept& resume, const Kept& earlier);

}  // namespace tppinn::reference
