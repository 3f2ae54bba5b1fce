// The state that a stage starts from: the initial data, or the end of the stage before, at the
// pseudo-initial points.
#pragma once

#include "tppinn/loss/block.hpp"
#include "tppinn/network/model.hpp"
#include "tppinn/stage/context.hpp"

namespace tppinn::stage {

struct Handoff {
  /// Every component's time derivatives below its order, as far as they are known.
  std::vector<expr::Symbol> symbols;
  /// Rows for the axes and the weight, then one for each symbol.
  loss::StoredPoints points;
  /// The same at other points, on which nothing is trained.
  loss::StoredPoints check_points;
  std::vector<double> amplitudes;  ///< by component
  std::vector<double> offsets;     ///< by component: the constant that its field rides on, if any
  double size = 0;                 ///< the root mean square of all fields together, without those
};

struct HandoffPlan {
  const network::Architecture& architecture;  ///< each of its first patches gets as many points
  compute::Index count;
  compute::Index sets;  ///< of so many points to train on
  bool follows_fields;  ///< in a single patch: more points where the fields are large, steep or
                        ///< rough
  std::uint64_t key;
  const std::vector<double>& least_sizes;
};

/// [symbols, n] at points [axes, n], from `previous`, or from the initial data if there is none.
/// A family's parameters are further rows of the points, or else those of the context's member.
/// One rank may call it alone.
Tensor sample_state(const RunContext& context, const std::optional<network::Model>& previous,
                    const std::vector<expr::Symbol>& symbols, const Tensor& points);

/// A handoff at this time with no points. Collective.
Handoff survey(const RunContext& context, const std::optional<network::Model>& previous,
               double time, const std::vector<double>& least_sizes = {});

/// The fields at points [axes, n], as `previous` has them at its nearest time; or the initial data,
/// and zero for what that leaves open. One rank may call it alone.
Tensor held_fields(const RunContext& context, const std::optional<network::Model>& previous,
                   const Tensor& points);

/// Collective: the root evaluates `previous`, or the initial data if there is none, and broadcasts.
Handoff hand_off(const RunContext& context, const std::optional<network::Model>& previous,
                 const HandoffPlan& plan);

}  // namespace tppinn::stage
