#include "tppinn/compute/device.hpp"

#include <ATen/Parallel.h>
#include <ATen/ops/empty.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "compute/cpu/simd_backend.hpp"
#include "compute/cuda/gpu.hpp"
#include "compute/torch_block_solver.hpp"

namespace tppinn::compute {
namespace {

/// The node's memory, or less where a container or a batch system has set a limit above us.
Index host_memory() {
  Index bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGE_SIZE);
  std::string group;
  for (std::ifstream groups("/proc/self/cgroup"); std::getline(groups, group);) {
    if (!group.starts_with("0::")) continue;
    for (group = group.substr(3) + "/"; !group.empty(); group.pop_back()) {
      Index limit = 0;
      if (group.back() == '/' && std::ifstream("/sys/fs/cgroup" + group + "memory.max") >> limit) {
        bytes = std::min(bytes, limit);
      }
    }
  }
  return bytes;
}

}  // namespace

Device Device::cpu(int threads) {
  at::set_num_threads(threads);
  Device device;
  device.name_ =
      fmt::format("CPU ({}, {} thread{})", simd_name(), threads, threads == 1 ? "" : "s");
  device.memory_ = host_memory();
  // A tile that stays in the second-level cache, where that leaves matrix products long enough.
  device.tile_bytes_ = Index{6} << 20;
  device.max_tile_points_ = 128;
  device.workers_ = threads;
  device.backends_ = {simd_backend<float>(), simd_backend<double>()};
  device.block_solver_ = simd_block_solver();
  return device;
}

Device Device::cuda(int index, bool allow_tf32) {
  const Gpu opened = open_gpu(index, allow_tf32);
  at::set_num_threads(1);
  Device device;
  device.place_ = at::Device(at::kCUDA, static_cast<at::DeviceIndex>(index));
  device.name_ = opened.name + (allow_tf32 ? " (TF32)" : "");
  device.uuid_ = opened.uuid;
  device.memory_ = opened.memory;
  // Enough to fill the GPU's multiprocessors, and little enough for 16 ranks to share one GPU.
  device.tile_bytes_ = opened.memory / 32;
  device.max_tile_points_ = Index{1} << 16;
  device.backends_ = {opened.single_precision, opened.double_precision};
  device.block_solver_ = std::make_shared<TorchBlockSolver>(device.place_, 2048);
  return device;
}

int Device::gpu_count() { return count_gpus(); }

Index Device::tile_points(Index bytes_per_point) const {
  return std::clamp(tile_bytes_ / bytes_per_point / granule * granule, granule, max_tile_points_);
}

Index Device::stream_points(Index bytes_per_point) const {
  return is_cuda() ? round_up(tile_bytes_ / bytes_per_point, granule) : max_tile_points_;
}

void Device::on_each_worker(const std::function<void(int)>& work) const {
  at::parallel_for(0, workers_, 1, [&](Index first, Index end) {
    for (Index worker = first; worker < end; ++worker) work(static_cast<int>(worker));
  });
}

void Device::synchronize() const {
  if (is_cuda()) wait_for_gpu();
}

Tensor Device::scratch(Index rows, Index columns, at::ScalarType type) const {
  // An odd number of cache lines apart, rows spread over all of the cache's sets.
  const auto line = (is_cuda() ? 128 : 64) / static_cast<Index>(at::elementSize(type));
  const Index stride = (ceil_div(columns, line) | 1) * line;
  return at::empty({rows, stride}, options(type)).narrow(1, 0, columns);
}

}  // namespace tppinn::compute
