// The solver's loops over modes and grid points. A work's arrays are all on the host or all on the
// GPU; a complex number is two doubles. Only kernels.cpp includes Kokkos.
#pragma once

#include <cstdint>

#include "tppinn/expr/op.hpp"

namespace tppinn::reference::kernels {

using Index = std::int64_t;

/// Gets ready to work on the rank's `gpu`, or with -1 on the host. Returns whether the work
/// is to be on that GPU, which takes a Kokkos with CUDA. Kokkos ends with the process.
bool start(int gpu);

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
  bool on_card;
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
  bool on_card;
};
void run(const Combine& work);

}  // namespace tppinn::reference::kernels
