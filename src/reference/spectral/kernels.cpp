// Uses only what Kokkos 3.4 to 5 have in common.
#include "reference/spectral/kernels.hpp"

#include <Kokkos_Core.hpp>
#include <cstdlib>

namespace tppinn::reference::kernels {
namespace {

using Space = Kokkos::DefaultExecutionSpace;
constexpr bool on_host =
    Kokkos::SpaceAccessibility<Kokkos::HostSpace, Space::memory_space>::accessible;

// A work item is a run of neighbours that the compiler vectorises, or one for a GPU's thread.
constexpr Index run_length = on_host ? 64 : 1;

KOKKOS_INLINE_FUNCTION void apply(const Differentiate& work, Index first, Index count) {
  for (Index row = 0; row < work.rows; ++row) {
    const double* a = work.factors + (2 * ((row * work.modes) + first));
    const double* b = work.state + (2 * ((work.sources[row] * work.modes) + first));
    double* __restrict__ result = work.result + (2 * ((row * work.modes) + first));
    for (Index n = 0; n < 2 * count; n += 2) {
      result[n] = (a[n] * b[n]) - (a[n + 1] * b[n + 1]);
      result[n + 1] = (a[n] * b[n + 1]) + (a[n + 1] * b[n]);
    }
  }
}

KOKKOS_INLINE_FUNCTION void apply(const Evaluate& work, Index first, Index count) {
  double* registers = work.registers + first;
  for (Index n = 0; n < count; ++n) registers[(work.time_row * work.points) + n] = work.time;
  expr::execute(work.program, work.length, registers, work.points, static_cast<int>(count));
}

KOKKOS_INLINE_FUNCTION void apply(const Combine& work, Index first, Index count) {
  for (Index row = 0; row < work.rows; ++row) {
    double* __restrict__ result = work.result + (2 * ((row * work.modes) + first));
    for (Index n = 0; n < 2 * count; ++n) result[n] = 0;
    for (const Combine::Term& term : work.terms) {
      for (Index column = 0; column < term.columns; ++column) {
        const double* a =
            term.matrix + (2 * ((((row * term.columns) + column) * work.modes) + first));
        const double* b = term.vector + (2 * ((column * work.modes) + first));
        for (Index n = 0; n < 2 * count; n += 2) {
          result[n] += (a[n] * b[n]) - (a[n + 1] * b[n + 1]);
          result[n + 1] += (a[n] * b[n + 1]) + (a[n + 1] * b[n]);
        }
      }
    }
  }
}

template <class Work>
struct Runs {
  Work work;
  Index size;

  KOKKOS_INLINE_FUNCTION void operator()(Index item) const {
    const Index first = item * run_length;
    apply(work, first, first + run_length <= size ? run_length : size - first);
  }
};

// LibTorch does the transforms on a stream of its own, so a device is fenced on both sides.
template <class Work>
void launch(const Work& work, Index size) {
  if constexpr (!on_host) Kokkos::fence();
  const Index items = (size + run_length - 1) / run_length;
  Kokkos::parallel_for(Kokkos::RangePolicy<Space, Kokkos::IndexType<Index>>(0, items),
                       Runs<Work>{work, size});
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

void run(const Differentiate& work) { launch(work, work.modes); }
void run(const Evaluate& work) { launch(work, work.points); }
void run(const Combine& work) { launch(work, work.modes); }

}  // namespace tppinn::reference::kernels
