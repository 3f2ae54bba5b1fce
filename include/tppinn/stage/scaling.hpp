// What to divide each kind of residual by, for its square to be the squared relative error that it
// causes over the stage.
#pragma once

#include "tppinn/stage/handoff.hpp"

namespace tppinn::stage {

class ResidualScaling {
 public:
  using Index = compute::Index;

  /// `context` must outlive this.
  ResidualScaling(const RunContext& context, const Handoff& handoff,
                  const network::Architecture& architecture);

  /// For a mismatch in a field or a derivative, in `problem.equations[n]`, and in
  /// `problem.boundary[n]`.
  [[nodiscard]] double symbol(const expr::Symbol& symbol, Index patch) const;
  [[nodiscard]] double equation(std::size_t n, Index patch) const;
  [[nodiscard]] double condition(std::size_t n, Index patch) const;
  /// For a jump in a field or a derivative, where two patches meet across an axis.
  [[nodiscard]] double jump(const expr::Symbol& symbol, Index patch, Index next,
                            expr::Axis axis) const;

 private:
  /// For a jump across space in the values; `order` derivatives make that larger.
  [[nodiscard]] double jump_factor(int order, Index patch, Index next, expr::Axis axis) const;
  [[nodiscard]] double stiffness(expr::Axis axis, double width, Index patch) const;
  [[nodiscard]] double relief(Index patch) const;
  [[nodiscard]] double response_time(Index patch) const;

  const RunContext& context_;
  network::Partition partition_;
  bool has_polynomials_;
  std::vector<double> sizes_;  // by component
};

}  // namespace tppinn::stage
