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

/// A row of modes is padded to a multiple of this.
inline constexpr Index mode_granule = 32;

/// Runs a tape on `registers`, whose rows are `stride` apart, after setting one of them to `time`.
struct Evaluate {
  const expr::Instruction* program;
  int length;
  double* registers;
  Index points, stride;
  Index time_row;  ///< -1 if the tape does not read it
  double time;
};
void run(const Evaluate& work);

/// One term of a sum of complex rows: `unit * factors[factor] * rows[source]`, mode by mode.
struct Product {
  enum Unit : std::uint8_t { One, MinusOne, I, MinusI };
  std::int32_t factor, source;
  std::int32_t result;  ///< the row that the sum goes to, if this term ends it; else -1
  Unit unit;
};

/// Takes the sums in turn, so that one may read the result of an earlier one.
struct Combine {
  const Product* products;
  int count;
  const double* factors;  ///< [factors, modes], real
  double* rows;           ///< [rows, modes], complex
  Index modes;
};
void run(const Combine& work);

}  // namespace tppinn::reference::kernels
