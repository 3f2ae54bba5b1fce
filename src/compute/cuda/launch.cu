#include "compute/cuda/launch.hpp"
#include "compute/scalar_formulas.hpp"

namespace tppinn::compute {
namespace {

constexpr int block_size = 256;

template <class T, class Work>
__global__ void __launch_bounds__(block_size) run_work(const __grid_constant__ Work work) {
  scalar::run_thread<T>(work, (Index{blockIdx.x} * block_size) + threadIdx.x);
}

template <class T>
struct Launcher {
  cudaStream_t stream;

  template <class Work>
  void operator()(const Work& work) const {
    const Index blocks = ceil_div(work.extent.rows * work.extent.lanes, block_size);
    run_work<T><<<static_cast<unsigned>(blocks), block_size, 0, stream>>>(work);
  }
};

}  // namespace

template <class T>
cudaError_t launch_on_gpu(const Kernel<T>& kernel, cudaStream_t stream) {
  std::visit(Launcher<T>{stream}, kernel);
  return cudaGetLastError();
}

template cudaError_t launch_on_gpu<float>(const Kernel<float>&, cudaStream_t);
template cudaError_t launch_on_gpu<double>(const Kernel<double>&, cudaStream_t);

}  // namespace tppinn::compute
