// One slab of an attempt, as a problem for batched Chebyshev patches.
#pragma once

#include "tppinn/chebyshev/least_squares.hpp"
#include "tppinn/stage/design.hpp"
#include "tppinn/stage/scaling.hpp"

namespace tppinn::stage {

/// What the slabs of an attempt share: its patches, with the amplitudes of the state at its start.
network::Architecture batched_architecture(const RunContext& context, const Attempt& attempt,
                                           const Handoff& handoff);

/// The same patches with more terms, in which the error is sought.
network::Architecture finer_architecture(const RunContext& context,
                                         network::Architecture architecture);

using compute::Index;

class Slab {
 public:
  /// Slab `position` of the architecture, which starts from `before`, or from the initial data. The
  /// arguments must outlive this.
  Slab(const RunContext& context, const network::Architecture& architecture, const Handoff& handoff,
       Index position, const std::optional<network::Model>& before);
  Slab(const Slab&) = delete;
  Slab& operator=(const Slab&) = delete;

  [[nodiscard]] const chebyshev::Mesh& mesh() const { return mesh_; }
  [[nodiscard]] chebyshev::LeastSquares problem() const { return {mesh_, residuals_, continuity_}; }

  /// The derivatives that it starts from.
  [[nodiscard]] const std::vector<expr::Symbol>& state() const { return handoff_.symbols; }
  /// Coefficients that hold the state that this model ends in, or without one the initial data; or
  /// that continue it at its rates, where those are known.
  [[nodiscard]] Tensor first_guess(const std::optional<network::Model>& model) const;
  /// Puts every rank's coefficients into this slab's part of the parameters. Collective.
  void store(const Tensor& coefficients, const Tensor& parameters) const;
  /// The same for a number on each patch.
  void store_by_patch(const Tensor& mine, const Tensor& all) const;

 private:
  void add_equations();
  void add_start(const std::optional<network::Model>& before);
  void add_conditions(chebyshev::Face face);
  void add_measured(const Trace& trace, bool is_upper);

  const RunContext& context_;
  const network::Architecture& architecture_;
  const Handoff& handoff_;
  ResidualScaling scaling_;
  chebyshev::Mesh mesh_;
  Index first_patch_;  // in the architecture
  std::vector<chebyshev::Residuals> residuals_;
  chebyshev::Continuity continuity_;
};

}  // namespace tppinn::stage
