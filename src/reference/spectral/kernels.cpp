// Uses only what Kokkos 3.4 to 5 have in common.
#include "reference/spectral/kernels.hpp"

#include <Kokkos_Core.hpp>
#include <array>
#include <cstdlib>
#include <stdexcept>
#include <string>

#include "expr/vector_math.hpp"

namespace tppinn::reference::kernels {
namespace {

using Space = Kokkos::DefaultExecutionSpace;
constexpr bool kokkos_is_on_host =
    Kokkos::SpaceAccessibility<Kokkos::HostSpace, Space::memory_space>::accessible;

// A work item is a run of neighbours that the compiler vectorises, or one for a GPU's thread.
constexpr Index run_of(const Evaluate& work) { return work.on_card ? 1 : 128; }
constexpr Index run_of(const Combine& work) { return work.on_card ? 1 : mode_granule; }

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
#ifdef __CUDA_ARCH__
  constexpr Index run = 1;
#else
  constexpr Index run = mode_granule;
#endif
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

template <class Work>
void launch(const Work& work, Index size) {
  const Index items = (size + run_of(work) - 1) / run_of(work);
  const Runs<Work> runs{work, size, run_of(work)};
  if (!kokkos_is_on_host && !work.on_card) {
    for (Index item = 0; item < items; ++item) runs(item);
    return;
  }
  // On a GPU, LibTorch does the transforms on a stream of its own, so it is fenced on both sides.
  if (work.on_card) Kokkos::fence();
  Kokkos::parallel_for(Kokkos::RangePolicy<Space, Kokkos::IndexType<Index>>(0, items), runs);
  Kokkos::fence();
}

/// By a command line, which is the one way to name the GPU that all versions have.
void initialize(int gpu) {
  if (Kokkos::is_initialized()) return;
  std::string program = "tppinn-mpi";
  std::string choice = "--kokkos-device-id=" + std::to_string(gpu);
  std::array<char*, 3> arguments{program.data(), gpu < 0 ? nullptr : choice.data(), nullptr};
  int count = gpu < 0 ? 1 : 2;
  Kokkos::initialize(count, arguments.data());
  std::atexit([] { Kokkos::finalize(); });
}

}  // namespace

bool start([[maybe_unused]] int gpu) {
#ifdef KOKKOS_ENABLE_CUDA
  // Such a Kokkos opens a GPU as it starts, even to work on the host.
  if (gpu < 0) return false;
  initialize(gpu);
  if (const int taken = Kokkos::Cuda().cuda_device(); taken != gpu) {
    throw std::runtime_error("Kokkos is on GPU " + std::to_string(taken) +
                             " and this rank on GPU " + std::to_string(gpu) +
                             "; is KOKKOS_VISIBLE_DEVICES set?");
  }
  return true;
#else
  static_assert(kokkos_is_on_host,
                "LibTorch can share a Kokkos device's memory only if it is CUDA");
  initialize(-1);
  return false;
#endif
}

void run(const Evaluate& work) { launch(work, work.points); }
void run(const Combine& work) { launch(work, work.modes); }

}  // namespace tppinn::reference::kernels
