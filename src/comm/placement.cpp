#include "tppinn/comm/placement.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "tppinn/errors.hpp"

namespace tppinn::comm {
namespace {

/// A '1' for each core that a process may run on.
std::string affinity_of(pid_t process) {
  cpu_set_t set;
  CPU_ZERO(&set);
  sched_getaffinity(process, sizeof(set), &set);
  std::string mask(CPU_SETSIZE, '0');
  for (int core = 0; core < CPU_SETSIZE; ++core) mask[core] = CPU_ISSET(core, &set) ? '1' : '0';
  return mask;
}

/// A core that n ranks may run on counts 1/n for each of them.
int fair_threads(const std::vector<std::string>& masks, int rank) {
  double cores = 0;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (masks[rank][core] == '0') continue;
    const auto users = std::ranges::count(masks, '1', [&](auto& mask) { return mask[core]; });
    cores += 1.0 / static_cast<double>(users);
  }
  return std::max(1, static_cast<int>(cores + 1e-6));
}

/// Cores that the launcher could use and that it bound no rank to.
int idle_cores(const std::vector<std::string>& masks) {
  const std::string launcher = affinity_of(getppid());
  int idle = 0;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    const auto is_bound = [&](const std::string& mask) { return mask[core] == '1'; };
    if (launcher[core] == '1' && std::ranges::none_of(masks, is_bound)) ++idle;
  }
  return idle;
}

}  // namespace

int ranks_per_gpu(const Communicator& ranks) {
  const int gpus = compute::Device::gpu_count();
  if (ranks.any(gpus == 0)) return 0;
  return static_cast<int>(ranks.max(std::ceil(static_cast<double>(ranks.node().size()) / gpus)));
}

Placement place(Communicator ranks, const DeviceRequest& request) {
  const Communicator node = ranks.node();
  const int gpus = request.kind == "cpu" ? 0 : compute::Device::gpu_count();
  const bool on_gpus = !ranks.any(gpus == 0);
  if (request.kind == "cuda" && !on_gpus) {
    throw InputError("--device cuda: a rank sees no GPU, or this build has no CUDA");
  }

  const auto masks = node.gather(affinity_of(0));
  const int threads = request.threads > 0 ? request.threads : fair_threads(masks, node.rank());
  const auto device = on_gpus ? compute::Device::cuda(node.rank() % gpus, request.allow_tf32)
                              : compute::Device::cpu(threads);
  const bool insists = request.reduction == "nccl";
  if (insists || (request.reduction == "auto" && ranks.size() > 1)) ranks.connect_gpus(device);
  if (insists && !ranks.uses_nccl())
    throw InputError("--reduction nccl: every rank needs a GPU to itself");

  const auto sharers = std::ranges::count(node.gather(device.uuid()), device.uuid());
  const compute::Index share = device.memory() / sharers;
  return {.ranks = ranks,
          .device = device,
          .memory = static_cast<compute::Index>(-ranks.max(-static_cast<double>(share))),
          .idle_cores = on_gpus || request.threads > 0 ? 0 : idle_cores(masks)};
}

}  // namespace tppinn::comm
