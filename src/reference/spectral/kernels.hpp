// The solver's loops over modes and grid points, on Kokkos's default execution space. All arrays
// are in its memory; a complex number is two doubles. Only kernels.cpp includes Kokkos.
#pragma once

#include <cstdint>

#include "tppinn/expr/op.hpp"

namespace tppinn::reference::kernels {

using Index = std::int64_t;

/// Starts Kokkos, once; it ends with the process. Returns the CUDA card that it runs on, or -1
/// if its memory is the host's.
int start();

/// `result[s] = factors[s] * state[sources[s]]`, all [rows, modes] and complex.
struct Differentiate {
  double* result;
  const double* factors;
  const double* state;
  const Index* sources;
  Index rows, modes;
};
void run(const Differentiate& work);

/// Runs a tape on `registers`, [rows, points], after setting its row `time_row` to `time`.
struct Evaluate {
  const expr::Instruction* program;
  int length;
  double* registers;
  Index points;
  Index time_row;
  double time;
};
void run(const Evaluate& work);

/// `result = sum over terms of matrix * vector`, mode by mode. A matrix is [rows, columns, modes]
/// and a vector [columns, modes], both complex.
struct Combine {
  struct Term {
    const double* matrix;
    const double* vector;
    Index columns;
  };
  static constexpr int max_terms = 5;
  double* result;
  Index rows, modes;
  Term terms[max_terms];  ///< those not needed have no columns
};
void run(const Combine& work);

}  // namespace tppinn::reference::kernels
