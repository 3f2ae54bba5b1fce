#include <stdexcept>

#include "compute/cuda/gpu.hpp"

namespace tppinn::compute {

int count_gpus() { return 0; }

Gpu open_gpu(int /*index*/, bool /*allow_tf32*/) {
  throw std::logic_error("this build has no CUDA");
}

void* gpu_stream() { return nullptr; }

void wait_for_gpu() {}

}  // namespace tppinn::compute
