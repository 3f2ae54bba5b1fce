#include "compute/cuda/gpu.hpp"

#include <ATen/Context.h>
#include <ATen/cuda/CUDAContextLight.h>
#include <ATen/cuda/Exceptions.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/CUDAStream.h>
#include <cublasLt.h>
#include <fmt/ranges.h>

#include "compute/cuda/launch.hpp"
#include "compute/torch_backend.hpp"

namespace tppinn::compute {
namespace {

template <class T>
class CudaBackend : public TorchBackend<T> {
 public:
  using TorchBackend<T>::TorchBackend;

  void launch(const Kernel<T>& kernel) const override {
    C10_CUDA_CHECK(launch_on_gpu<T>(kernel, c10::cuda::getCurrentCUDAStream()));
  }

  void add_gram(Matrix<T> a, Matrix<double> c, int part, int parts) const override {
    if constexpr (std::is_same_v<T, double>) {
      // cuBLAS is column-major: it sees a', and our lower triangle as the upper one.
      const double one = 1;
      TORCH_CUDABLAS_CHECK(cublasDsyrk_64(at::cuda::getCurrentCUDABlasHandle(),
                                          CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_T, a.rows, a.columns,
                                          &one, a.data, a.stride, &one, c.data, c.stride));
    } else {
      TorchBackend<T>::add_gram(a, c, part, parts);
    }
  }
};

/// Such as "13.1.0", from cublasGetProperty or its like.
std::string version_from(cublasStatus_t (*get)(libraryPropertyType, int*)) {
  std::vector<int> parts;
  for (const libraryPropertyType part : {MAJOR_VERSION, MINOR_VERSION, PATCH_LEVEL})
    TORCH_CUDABLAS_CHECK(get(part, &parts.emplace_back()));
  return fmt::format("{}", fmt::join(parts, "."));
}

/// A toolkit's cuBLAS with a wheel's cuBLASLt, or the reverse, fails at some later product.
void check_cublas() {
  const std::string blas = version_from(cublasGetProperty);
  const std::string light = version_from(cublasLtGetProperty);
  if (blas == light) return;
  throw std::runtime_error(fmt::format(
      "cuBLAS {} was loaded with cuBLASLt {}; ldd shows where each comes from", blas, light));
}

}  // namespace

int count_gpus() { return c10::cuda::device_count(); }

Gpu open_gpu(int index, bool allow_tf32) {
  check_cublas();
  const at::Device place(at::kCUDA, static_cast<at::DeviceIndex>(index));
  at::globalContext().lazyInitDevice(at::kCUDA);
  c10::cuda::set_device(place.index());
  at::globalContext().setAllowTF32CuBLAS(allow_tf32);
  const cudaDeviceProp& gpu = *at::cuda::getDeviceProperties(place.index());
  return {.name = gpu.name,
          .uuid = fmt::format("{:02x}", fmt::join(std::as_bytes(std::span(gpu.uuid.bytes)), "")),
          .memory = static_cast<Index>(gpu.totalGlobalMem),
          .single_precision = std::make_shared<CudaBackend<float>>(place),
          .double_precision = std::make_shared<CudaBackend<double>>(place)};
}

void* gpu_stream() { return c10::cuda::getCurrentCUDAStream().stream(); }

void wait_for_gpu() { c10::cuda::getCurrentCUDAStream().synchronize(); }

}  // namespace tppinn::compute
