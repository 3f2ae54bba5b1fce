// The CPU's backend. It is compiled for several instruction sets, and the processor's best is
// chosen when the program runs.
#pragma once

#include <memory>

#include "tppinn/compute/backend.hpp"
#include "tppinn/compute/block_solver.hpp"

namespace tppinn::compute {

template <class T>
std::shared_ptr<const Backend<T>> simd_backend();

std::shared_ptr<const BlockSolver> simd_block_solver();

const char* simd_name();

}  // namespace tppinn::compute
