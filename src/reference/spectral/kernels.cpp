// Uses only what Kokkos 3.4 to 5 have in common.
#include "reference/spectral/kernels.hpp"

#include <Kokkos_Core.hpp>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <vector>

#include "expr/vector_math.hpp"

namespace tppinn::reference::kernels {
namespace {

using Space = Kokkos::DefaultExecutionSpace;

// A work item is a run of neighbours that the compiler vectorises, or one for a GPU's thread.
#ifdef __CUDA_ARCH__
constexpr Index lanes = 1;
#else
constexpr Index lanes = mode_granule;
#endif
// With fewer numbers than this, waking the host's threads takes longer than the work.
constexpr Index least_shared = 1 << 14;
// The tape's inputs are x, y, z, t and then the fields.
constexpr int time_register = 3;

// The processor's widest vectors are chosen when the program starts.
#if defined(__x86_64__) && !defined(KOKKOS_ENABLE_CUDA)
#define TPPINN_KERNEL [[gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]]
#else
#define TPPINN_KERNEL KOKKOS_INLINE_FUNCTION
#endif

TPPINN_INLINE void copy(const double* __restrict__ from, double* __restrict__ to, Index count) {
  for (Index n = 0; n < count; ++n) to[n] = from[n];
}

TPPINN_INLINE Index at_most(Index count, Index most) { return count < most ? count : most; }

TPPINN_KERNEL void apply(const Evaluate& work, Index slot) {
  double* const own = work.registers + (slot * work.run);
  const auto registers = [&](int row) { return own + (row * work.register_stride); };
  for (Index n = 0; n < work.run; ++n) registers(time_register)[n] = work.time;
  for (Index first = slot * work.run; first < work.points; first += work.slots * work.run) {
    const Index count = at_most(work.points - first, work.run);
    const auto values = [&](int row) { return work.values + (row * work.stride) + first; };
    for (int n = 0; n < work.coordinates; ++n)
      copy(work.places + (n * work.place_stride) + first, registers(n), count);
    for (int n = 0; n < work.fields; ++n) copy(values(n), registers(time_register + 1 + n), count);
    expr::execute(work.program, work.length, own, work.register_stride, static_cast<int>(count));
    for (int n = 0; n < work.outputs; ++n)
      copy(registers(time_register + 1 + work.fields + n), values(n), count);
  }
}

// Most factors are used twice, as a rotation's are, so each is fetched once for a run of modes.
TPPINN_KERNEL void apply(const Combine& work, Index item) {
  constexpr int remembered = lanes == 1 ? 1 : 16;
  const Index first = item * lanes;
  double sum[2 * lanes] = {};
  double factors[remembered][2 * lanes];  // each twice, for a real and an imaginary part
  int held[remembered];
  for (int& factor : held) factor = -1;
  for (const Product* term = work.products; term != work.products + work.count; ++term) {
    double* __restrict__ factor = factors[term->factor % remembered];
    if (held[term->factor % remembered] != term->factor) {
      held[term->factor % remembered] = term->factor;
      const double* __restrict__ table = work.factors + (term->factor * work.class_count);
      if (work.classes == nullptr) {
        for (Index n = 0; n < lanes; ++n) factor[2 * n] = factor[(2 * n) + 1] = table[first + n];
      } else {
        for (Index n = 0; n < lanes; ++n)
          factor[2 * n] = factor[(2 * n) + 1] = table[work.classes[first + n]];
      }
    }
    const double* __restrict__ source = work.rows + (2 * ((term->source * work.modes) + first));
    const double sign = term->unit == Product::One || term->unit == Product::I ? 1 : -1;
    if (term->unit < Product::I) {
      for (Index n = 0; n < 2 * lanes; ++n) sum[n] += sign * factor[n] * source[n];
    } else {
      for (Index n = 0; n < 2 * lanes; n += 2) {
        sum[n] -= sign * factor[n] * source[n + 1];
        sum[n + 1] += sign * factor[n + 1] * source[n];
      }
    }
#ifndef __CUDA_ARCH__
    // The rows are more streams than the processor follows by itself.
    for (Index n = 0; n < 2 * lanes; n += 8) __builtin_prefetch(source + (2 * lanes) + n);
#endif
    if (term->result < 0) continue;
    double* result = work.rows + (2 * ((term->result * work.modes) + first));
    for (Index n = 0; n < 2 * lanes; ++n) {
      result[n] = sum[n];
      sum[n] = 0;
    }
  }
}

TPPINN_KERNEL void apply(const Sort& work, Index item) {
  constexpr Index run = lanes == 1 ? 1 : 16 * lanes;
  const Index runs = (work.width + run - 1) / run;
  const Index line = item / runs;
  const Index first = item % runs * run;
  const Index rank = line % work.ranks;
  const Index count = at_most(work.width - first, run);
  const Index offset = 2 * ((line * work.width) + first);
  double* const parcel =
      (rank == work.rank ? work.own : work.parcels + (2 * rank * work.parcel_size)) +
      (2 * ((line / work.ranks * work.width) + first));
  const double* from = work.unpacks ? parcel : work.rows + offset;
  double* to = work.unpacks ? work.rows + offset : parcel;
  if (work.twiddles == nullptr) {
    copy(from, to, 2 * count);
    return;
  }
  for (Index n = 0; n < 2 * count; n += 2) {
    const double cosine = work.twiddles[offset + n];
    const double sine = (work.unpacks ? -1 : 1) * work.twiddles[offset + n + 1];
    to[n] = (cosine * from[n]) - (sine * from[n + 1]);
    to[n + 1] = (sine * from[n]) + (cosine * from[n + 1]);
  }
}

TPPINN_KERNEL void apply(const Fold& work, Index item) {
  for (Index n = item * lanes; n < at_most((item + 1) * lanes, work.count); ++n) {
    double real = 0;
    double imaginary = 0;
    for (Index m = work.starts[n]; m < work.starts[n + 1]; ++m) {
      const double* mode = work.modes + (2 * work.members[m]);
      const double* weight = work.weights + (2 * m);
      real += (weight[0] * mode[0]) - (weight[1] * mode[1]);
      imaginary += (weight[0] * mode[1]) + (weight[1] * mode[0]);
    }
    work.sums[2 * n] = real;
    work.sums[(2 * n) + 1] = imaginary;
  }
}

TPPINN_KERNEL void apply(const Inspect& work, Index item) {
  double zero = 0;
  for (Index n = item * lanes; n < at_most((item + 1) * lanes, work.count); ++n)
    zero += 0 * work.values[n];
  if (zero != 0) *work.flag = 1;
}

/// The work items, for this many lanes in each; and about how many numbers they pass over.
struct Extent {
  Index items, numbers;
};
Index runs(Index count, Index run) { return (count + run - 1) / run; }
Extent extent(const Evaluate& work, Index /*run*/) { return {work.slots, work.points}; }
Extent extent(const Combine& work, Index run) { return {work.modes / run, 2 * work.modes}; }
Extent extent(const Fold& work, Index run) { return {runs(work.count, run), work.count}; }
Extent extent(const Inspect& work, Index run) { return {runs(work.count, run), work.count}; }
Extent extent(const Sort& work, Index run) {
  const Index lines = work.count * work.ranks;
  return {lines * runs(work.width, run == 1 ? 1 : 16 * run), lines * work.width};
}

template <class One>
struct Items {
  One work;
  KOKKOS_INLINE_FUNCTION void operator()(Index item) const { apply(work, item); }
};

/// Nothing until Kokkos has been started. It ends with the process.
std::unique_ptr<Space>& space() {
  static std::unique_ptr<Space> instance;
  return instance;
}

/// By a command line, which is the one way to name the GPU that all versions have.
void initialize(int gpu) {
  std::vector<std::string> words{"tppinn-mpi", "--kokkos-disable-warnings"};
  if (gpu >= 0) words.push_back("--kokkos-device-id=" + std::to_string(gpu));
  std::vector<char*> arguments(words.size() + 1);
  for (std::size_t n = 0; n < words.size(); ++n) arguments[n] = words[n].data();
  auto count = static_cast<int>(words.size());
  Kokkos::initialize(count, arguments.data());
  space().reset();  // so that it outlives the handler
  std::atexit([] {
    space().reset();
    Kokkos::finalize();
  });
}

#ifdef KOKKOS_ENABLE_CUDA
constexpr bool has_cuda = true;
#else
constexpr bool has_cuda = false;
static_assert(Kokkos::SpaceAccessibility<Kokkos::HostSpace, Space::memory_space>::accessible,
              "LibTorch can share a Kokkos device's memory only if it is CUDA");
#endif

bool works_there(bool on_gpu) { return space() && on_gpu == has_cuda; }

template <class One>
void launch(const One& work, bool on_gpu) {
  const auto [items, numbers] = extent(work, on_gpu ? 1 : mode_granule);
  if (!on_gpu && (!works_there(on_gpu) || numbers < least_shared)) {
    for (Index item = 0; item < items; ++item) apply(work, item);
    return;
  }
  Kokkos::parallel_for(Kokkos::RangePolicy<Space, Kokkos::IndexType<Index>>(*space(), 0, items),
                       Items<One>{work});
  if (!on_gpu) space()->fence();
}

}  // namespace

bool start([[maybe_unused]] int gpu, [[maybe_unused]] void* stream) {
  if (space()) return has_cuda && gpu >= 0;
#ifdef KOKKOS_ENABLE_CUDA
  // Such a Kokkos opens a GPU as it starts, even to work on the host.
  if (gpu < 0) return false;
  initialize(gpu);
  if (const int taken = Kokkos::Cuda().cuda_device(); taken != gpu) {
    throw std::runtime_error("Kokkos is on GPU " + std::to_string(taken) +
                             " and this rank on GPU " + std::to_string(gpu) +
                             "; is KOKKOS_VISIBLE_DEVICES set?");
  }
  space() = std::make_unique<Space>(static_cast<cudaStream_t>(stream));
#else
  initialize(-1);
  space() = std::make_unique<Space>();
#endif
  return has_cuda;
}

std::shared_ptr<double> allocate(Index count, bool on_gpu) {
  if (!works_there(on_gpu)) return nullptr;
  const auto view = std::make_shared<Kokkos::View<double*, Space>>("spectral", count);
  Kokkos::fence();
  return {view, view->data()};
}

void run(const Work& work, bool on_gpu) {
  std::visit([&](const auto& one) { launch(one, on_gpu); }, work);
}

}  // namespace tppinn::reference::kernels
