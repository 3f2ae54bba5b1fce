// The solver's passes over modes and grid points, as plain descriptions. A work's arrays are all on
// the host or all on the GPU; a complex number is two doubles. Only kernels.cpp includes Kokkos.
#pragma once

#include <cstdint>
#include <memory>
#include <variant>

#include "tppinn/expr/op.hpp"

namespace tppinn::reference::kernels {

using Index = std::int64_t;

/// A row of modes is padded to a multiple of this.
inline constexpr Index mode_granule = 32;

/// Runs a tape on rows of values, and writes its outputs over the fields. Each slot takes `run`
/// neighbouring points at a time, and has registers of its own, which stay in the cache.
struct Evaluate {
  const expr::Instruction* program;
  int length;
  double* registers;  ///< [registers, slots * run], with rows `register_stride` apart
  Index slots, run, register_stride;
  const double* places;  ///< [coordinates, points], with rows `place_stride` apart
  double* values;        ///< [fields or outputs, points]
  Index points, place_stride, stride;
  int coordinates, fields, outputs;
  double time;
};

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
  const double* factors;        ///< [factors, class_count], real
  const std::int32_t* classes;  ///< by mode; null if each is a class of its own
  Index class_count;
  double* rows;  ///< [rows, modes], complex
  Index modes;
};

/// Between some rows of all ranks' columns, [rows, ranks, width], and each rank's parcel of them.
struct Sort {
  double* rows;
  double* parcels;         ///< [ranks, ..., width]
  double* own;             ///< takes the place of this rank's parcel
  const double* twiddles;  ///< factors on the way into the parcels, shaped as `rows`; or null
  Index count, ranks, width, parcel_size;
  Index rank;
  bool unpacks;
};

/// `sums[n]` is the sum of `weights[m] * modes[members[m]]`, for m from `starts[n]` up to the next.
struct Fold {
  const double* modes;
  const double* weights;
  const std::int64_t *members, *starts;
  double* sums;
  Index count;
};

/// Sets `flag` to one if a value is not finite.
struct Inspect {
  const double* values;
  Index count;
  double* flag;
};

using Work = std::variant<Evaluate, Combine, Sort, Fold, Inspect>;

/// Gets ready to work on the rank's `gpu`, in its CUDA `stream`; or with -1 on the host. Returns
/// whether the work is to be on that GPU, which takes a Kokkos with CUDA.
bool start(int gpu, void* stream);

/// The memory of a new View of zeros; null if Kokkos does not work at that place.
std::shared_ptr<double> allocate(Index count, bool on_gpu);

/// On a GPU it returns at once: the stream keeps the order, with LibTorch and NCCL too.
void run(const Work& work, bool on_gpu);

}  // namespace tppinn::reference::kernels
