// Where a rank computes: some cores of a CPU, or one GPU.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "tppinn/compute/backend.hpp"
#include "tppinn/compute/block_solver.hpp"
#include "tppinn/compute/tensor.hpp"

namespace tppinn::compute {

class Device {
 public:
  /// The widest SIMD that this processor has, on `threads` cores.
  static Device cpu(int threads);
  /// Makes the GPU this process's current one. float32 products use TF32 only if asked to.
  static Device cuda(int index, bool allow_tf32 = false);

  /// Zero in a build without CUDA.
  static int gpu_count();

  /// Such as "AVX3, 2 threads" or "NVIDIA H100".
  [[nodiscard]] const std::string& name() const { return name_; }
  /// Tells this GPU from every other; empty for a CPU.
  [[nodiscard]] const std::string& uuid() const { return uuid_; }
  [[nodiscard]] bool is_cuda() const { return place_.is_cuda(); }
  [[nodiscard]] at::TensorOptions options(at::ScalarType type = at::kDouble) const {
    return at::TensorOptions(place_).dtype(type);
  }

  /// Bytes of the GPU, or of the node within this job's limit.
  [[nodiscard]] Index memory() const { return memory_; }

  /// How many points to work on at once, when each needs this much scratch memory.
  [[nodiscard]] Index tile_points(Index bytes_per_point) const;

  /// The same for work that streams through memory once, which a GPU takes whole if it fits.
  [[nodiscard]] Index stream_points(Index bytes_per_point) const;

  [[nodiscard]] int workers() const { return workers_; }
  /// Calls `work(w)` for each worker w at the same time, and waits for them all.
  void on_each_worker(const std::function<void(int)>& work) const;

  template <class T>
  [[nodiscard]] const Backend<T>& backend() const {
    return *std::get<std::shared_ptr<const Backend<T>>>(backends_);
  }

  [[nodiscard]] const BlockSolver& block_solver() const { return *block_solver_; }

  /// An uninitialised matrix whose rows are spaced so that they do not collide in the cache.
  [[nodiscard]] Tensor scratch(Index rows, Index columns, at::ScalarType type) const;

  template <class T>
  [[nodiscard]] Tensor wrap(Matrix<T> matrix) const {
    return compute::wrap(matrix, place_);
  }

  template <class Plain>
  [[nodiscard]] Tensor upload(const std::vector<Plain>& items) const {
    return compute::upload(items, place_);
  }

  /// Waits for everything that has been launched.
  void synchronize() const;

 private:
  Device() = default;

  at::Device place_ = at::kCPU;
  std::string name_;
  std::string uuid_;
  Index memory_ = 0;
  Index tile_bytes_ = 0;
  Index max_tile_points_ = 0;
  int workers_ = 1;
  std::tuple<std::shared_ptr<const Backend<float>>, std::shared_ptr<const Backend<double>>>
      backends_;
  std::shared_ptr<const BlockSolver> block_solver_;
};

}  // namespace tppinn::compute
