// Uses only what Kokkos 3.4 to 5 have in common.
#include "reference/spectral/kernels.hpp"

#include <Kokkos_Core.hpp>
#include <cstdlib>

#include "expr/vector_math.hpp"

namespace tppinn::reference::kernels {
namespace {

using Space = Kokkos::DefaultExecutionSpace;
constexpr bool on_host =
    Kokkos::SpaceAccessibility<Kokkos::HostSpace, Space::memory_space>::accessible;

// A work item is a run of neighbours that the compiler vectorises, or one for a GPU's thread.
constexpr Index run_of(const Evaluate& /*work*/) { return on_host ? 128 : 1; }
constexpr Index run_of(const Combine& /*work*/) { return on_host ? mode_granule : 1; }

// The processor's widest vectors are chosen when the program starts.
#if defined(__x86_64__) && !defined(KOKKOS_ENABLE_CUDA)
#define TPPINN_KERNEL [[gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]]
#else
#define TPPINN_KERNEL KOKKOS_INLINE_FUNCTION
#endif

TPPINN_KERNEL void apply(const Evaluate& work, Index first, Index count) {
  double* registers = work.registers + first;
  for (Index n = 0; n < count && work.time_row >= 0; ++n)
    registers[(work.time_row * work.stride) + n] = work.time;
  expr::execute(work.program, work.length, registers, work.stride, static_cast<int>(count));
}

TPPINN_KERNEL void apply(const Combine& work, Index first, Index /*count*/) {
  constexpr Index run = on_host ? mode_granule : 1;
  double sum[2 * run] = {};
  for (const Product* term = work.products; term != work.products + work.count; ++term) {
    const double* factor = work.factors + (term->factor * work.modes) + first;
    const double* source = work.rows + (2 * ((term->source * work.modes) + first));
    const double sign = term->unit == Product::One || term->unit == Product::I ? 1 : -1;
    if (term->unit < Product::I) {
      for (Index n = 0; n < run; ++n) {
        sum[2 * n] += sign * factor[n] * source[2 * n];
        sum[(2 * n) + 1] += sign * factor[n] * source[(2 * n) + 1];
      }
    } else {
      for (Index n = 0; n < run; ++n) {
        sum[2 * n] -= sign * factor[n] * source[(2 * n) + 1];
        sum[(2 * n) + 1] += sign * factor[n] * source[2 * n];
      }
    }
    if (term->result < 0) continue;
    double* result = work.rows + (2 * ((term->result * work.modes) + first));
    for (Index n = 0; n < 2 * run; ++n) {
      result[n] = sum[n];
      sum[n] = 0;
    }
  }
}

template <class Work>
struct Runs {
  Work work;
  Index size, run_length;

  KOKKOS_INLINE_FUNCTION void operator()(Index item) const {
    const Index first = item * run_length;
    apply(work, first, first + run_length <= size ? run_length : size - first);
  }
};

// On a GPU, LibTorch does the transforms on a stream of its own, so it is fenced on both sides.
template <class Work>
void launch(const Work& work, Index size) {
  if constexpr (!on_host) Kokkos::fence();
  const Index items = (size + run_of(work) - 1) / run_of(work);
  Kokkos::parallel_for(Kokkos::RangePolicy<Space, Kokkos::IndexType<Index>>(0, items),
                       Runs<Work>{work, size, run_of(work)});
  Kokkos::fence();
}

}  // namespace

int start() {
  if (!Kokkos::is_initialized()) {
    Kokkos::initialize();
    std::atexit([] { Kokkos::finalize(); });
  }
#ifdef KOKKOS_ENABLE_CUDA
  return Kokkos::Cuda().cuda_device();
#else
  static_assert(on_host, "LibTorch can share a Kokkos device's memory only if it is CUDA");
  return -1;
#endif
}

void run(const Evaluate& work) { launch(work, work.points); }
void run(const Combine& work) { launch(work, work.modes); }

}  // namespace tppinn::reference::kernels
