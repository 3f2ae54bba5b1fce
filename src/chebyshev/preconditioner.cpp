#include "chebyshev/preconditioners.hpp"

namespace tppinn::chebyshev {

std::unique_ptr<Preconditioner> Preconditioner::create(const LeastSquares& problem) {
  const bool is_line = problem.mesh().partition.box[expr::Y].length() == 0;
  return is_line ? make_schur_solver(problem) : make_block_jacobi(problem);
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
