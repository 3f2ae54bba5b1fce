// A GPU made of host memory, for a build without CUDA. Linked ahead of the library, it takes the
// place of no_gpu.cpp, no_nccl.cpp and launch.cpp, so everything above those runs as it does on a
// real one.
//
// It refuses what a GPU refuses: the host cannot read its addresses, it cannot read the host's, an
// operation cannot mix the two, and a launch needs threads. New memory is NaN, and so is a
// download until the host has waited. It says nothing of
// launch.cu, of kernels that overlap in time, of speed, or of cuBLAS and NCCL themselves.
//
//   TPPINN_STAND_IN_GPUS=N    the node has N of them, and not 4
//   TPPINN_STAND_IN_COUNTS=1  at its end, each rank prints its `Counts` to stderr, as a line of
//   JSON
#pragma once

#include <c10/core/Allocator.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "tppinn/expr/op.hpp"

namespace tppinn::stand_in {

/// What this process has asked of its GPU.
struct Counts {
  using ByName = std::map<std::string, std::int64_t>;

  ByName launches;         ///< an operation of LibTorch's counts as one, though some take several
  ByName waits;            ///< of the host, for all that it has launched
  std::int64_t flops = 0;  ///< in the backend's matrix products
  std::int64_t messages = 0;  ///< sent through NCCL to one other rank
  std::int64_t bytes = 0;     ///< in those
};

Counts& counts();
std::int64_t total(const Counts::ByName& by_name);
/// Has the counts printed when MPI ends, if they are asked for.
void print_counts_at_end();

/// Counts a wait, and lets the downloads arrive that were started without one.
void wait(const std::string& reason);

/// The GPU that this process has opened.
c10::Device& current_gpu();
c10::Allocator& allocator();

/// Where the host keeps the bytes at a GPU's address. Null stays null, and other addresses throw.
void* backing_bytes(const void* address);
template <class T>
T* backing(T* address) {
  return static_cast<T*>(backing_bytes(address));
}

/// A copy of a program that is in host memory, whose splines are at their backing.
inline std::vector<expr::Instruction> with_backed_splines(const expr::Instruction* program,
                                                          int length) {
  std::vector copy(program, program + length);
  for (expr::Instruction& instruction : copy) instruction.spline = backing(instruction.spline);
  return copy;
}

}  // namespace tppinn::stand_in
