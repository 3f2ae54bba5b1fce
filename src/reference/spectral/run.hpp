// One solve over the horizon, at one resolution.
#pragma once

#include "reference/spectral/schedule.hpp"

namespace tppinn::reference {

struct Run {
  SpectralSolution solution;
  std::optional<double> overflow_time;
};

/// Where an archive keeps the answer to request n.
std::string answer_name(std::size_t n);

/// Throws `NotApplicable` for other domains.
void require_line_or_plane(const problem::Domain& domain);

/// Points along x and y.
std::array<Index, 2> grid_points(const problem::Domain& domain, Index points);

/// Collective. The resolution's steps are a multiple of the schedule's. What `options.save` gets
/// and `options.resume` gives is this solve's part alone.
Run run_once(const problem::Problem& problem, const SplitSystem& system, const Schedule& schedule,
             const std::vector<Request>& requests, const comm::Communicator& ranks,
             Resolution resolution, const SpectralOptions& options);

}  // namespace tppinn::reference
