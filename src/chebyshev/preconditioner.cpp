#include "chebyshev/preconditioners.hpp"

namespace tppinn::chebyshev {

std::unique_ptr<Preconditioner> Preconditioner::create(const LeastSquares& problem) {
  // Below this, what happens in a patch within a slab stays in it and its neighbours.
  constexpr double least_stiffness = 0.3;
  if (problem.mesh().partition.box[expr::Y].length() == 0) return make_schur_solver(problem);
  // Splines have no kink where a flux's coefficient jumps.
  const Continuity& continuity = problem.continuity();
  if (continuity.stiffness > least_stiffness && !continuity.factors)
    return make_two_level(problem, problem.linearized_at());
  return make_block_jacobi(problem, continuity.stiffness <= least_stiffness);
}

Tensor equilibrate(const Tensor& blocks) {
  const double ridge =
      static_cast<double>(blocks.size(-1)) * std::numeric_limits<double>::epsilon();
  const Tensor diagonal = blocks.diagonal(0, -2, -1);
  Tensor scales = diagonal.rsqrt().nan_to_num(0, 1);
  blocks.mul_(scales.unsqueeze(-1)).mul_(scales.unsqueeze(-2));
  diagonal.fill_(1 + ridge);
  return scales;
}

}  // namespace tppinn::chebyshev
