// Gives each rank its device: a GPU, or its share of the node's cores.
#pragma once

#include "tppinn/comm/communicator.hpp"

namespace tppinn::comm {

struct DeviceRequest {
  std::string kind = "auto";  ///< "auto" takes GPUs if every rank sees one; or "cpu", "cuda"
  int threads = 0;            ///< 0: the cores this rank is bound to, shared with those on them
  bool allow_tf32 = false;
  /// "auto" takes NCCL for several ranks with a GPU each; or "nccl", "mpi" (through the host)
  std::string reduction = "auto";
};

/// A rank's device, and the ranks it works with.
struct Placement {
  Communicator ranks;
  compute::Device device;
  compute::Index memory;  ///< bytes of the device that are this rank's share, on the poorest rank
  int idle_cores = 0;     ///< cores of this node that no rank will use
};

/// The most ranks that would share a GPU; zero if some rank sees none. Collective.
int ranks_per_gpu(const Communicator& ranks);

/// Collective. Asking for a GPU, or for NCCL, where it cannot be had is an `InputError`.
Placement place(Communicator ranks, const DeviceRequest& request);

}  // namespace tppinn::comm
