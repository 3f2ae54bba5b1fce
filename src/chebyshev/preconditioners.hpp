// The preconditioners, a file each.
#pragma once

#include "tppinn/chebyshev/preconditioner.hpp"

namespace tppinn::chebyshev {

std::unique_ptr<Preconditioner> make_block_jacobi(const LeastSquares& problem, bool allows_float);
std::unique_ptr<Preconditioner> make_two_level(const LeastSquares& problem,
                                               const Tensor& coefficients);
std::unique_ptr<Preconditioner> make_schur_solver(const LeastSquares& problem);

/// Scales blocks [..., n, n] to unit diagonals, and returns the scales [..., n]. It adds a ridge
/// that covers rounding, and what the equations leave open, such as a pressure's mean.
Tensor equilibrate(const Tensor& blocks);

}  // namespace tppinn::chebyshev
