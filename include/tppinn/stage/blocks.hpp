// A stage's problem as residual blocks.
#pragma once

#include "tppinn/loss/block.hpp"
#include "tppinn/stage/handoff.hpp"

namespace tppinn::stage {

struct BlockPlan {
  const network::Architecture& architecture;
  compute::Index interior_points;  ///< over all patches
  compute::Index boundary_points;  ///< over all patches at one end
  double data_weight;
  std::uint64_t key;
  bool follows_residual;
  /// Without the user's weights, each residual is scaled to the error in the fields that it causes
  /// over the stage, as a fraction of their size. The loss is then the squared local error.
  std::optional<problem::LossWeights> weights;
};

/// The residuals are nodes of `graph`. `initial_points` is the handoff's `points` or
/// `check_points`.
std::vector<loss::ResidualBlock> make_blocks(const RunContext& context, const Handoff& handoff,
                                             const loss::StoredPoints& initial_points,
                                             const BlockPlan& plan, expr::Graph& graph);

}  // namespace tppinn::stage
