// What stays the same through a run.
#pragma once

#include "tppinn/comm/placement.hpp"
#include "tppinn/problem/config.hpp"
#include "tppinn/problem/features.hpp"
#include "tppinn/problem/scales.hpp"
#include "tppinn/reference/ground_state.hpp"
#include "tppinn/reference/spectral.hpp"

namespace tppinn::stage {

/// The reference's values on both ends of an axis, for `from_reference`.
struct Trace {
  expr::Axis axis;
  reference::Request request;
  Tensor values;
};

/// Training sees nothing of the reference but the traces.
struct RunContext {
  RunContext(problem::Config read, comm::Placement placed)
      : config(std::move(read)),
        scales(reference::with_ground_states(config.problem)),
        features(config.problem),
        is_ill_posed(reference::is_ill_posed(config.problem)),
        is_diffusive(config.problem.is_diffusive()),
        placement(std::move(placed)) {}

  problem::Config config;
  problem::Scales scales;
  problem::Features features;
  bool is_ill_posed;  ///< the shorter a wave is, the faster it grows, and no data holds it down
  bool is_diffusive;
  comm::Placement placement;
  std::vector<Trace> traces;

  /// One of a family's members, as a run of its own.
  [[nodiscard]] RunContext member(const problem::Problem& own) const {
    problem::Config single = config;
    single.family.reset();
    single.problem = own;
    single.problem.reference.tolerance = config.problem.reference.tolerance;
    return {std::move(single), placement};
  }

  [[nodiscard]] const problem::Problem& problem() const { return config.problem; }
  [[nodiscard]] const problem::Domain& domain() const { return config.problem.domain; }
  /// The user's, or the default where there is none.
  [[nodiscard]] double tolerance() const {
    return config.training.tolerance.value_or(problem::TrainingPlan::default_tolerance);
  }
  [[nodiscard]] const comm::Communicator& ranks() const { return placement.ranks; }
  [[nodiscard]] const compute::Device& device() const { return placement.device; }
};

}  // namespace tppinn::stage
