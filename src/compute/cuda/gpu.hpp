// A CUDA GPU. gpu.cpp implements this, or no_gpu.cpp in a build without CUDA, or the tests'
// stand-in.
#pragma once

#include <memory>
#include <string>

#include "tppinn/compute/backend.hpp"

namespace tppinn::compute {

struct Gpu {
  std::string name;
  std::string uuid;
  Index memory;
  std::shared_ptr<const Backend<float>> single_precision;
  std::shared_ptr<const Backend<double>> double_precision;
};

int count_gpus();
Gpu open_gpu(int index, bool allow_tf32);
void wait_for_gpu();
/// The `cudaStream_t` that all of the rank's work goes to.
void* gpu_stream();

}  // namespace tppinn::compute
