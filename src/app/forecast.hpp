// Roughly how long a run would take on the CPU and on GPUs, to tell which is quicker:
//
//   CPU = flops / (busy ranks x threads x a core's rate)
//   GPU = start + ranks on a GPU x (flops / busy ranks / its rate + a rank's launches and waits)
//
// Ranks that share a GPU take turns on it. The GPU's figures are round ones, which
// docs/clusters.md sets beside an H100; perf/model.py has the same.
#pragma once

namespace tppinn::app {

struct Workload {
  double flops;     ///< over all ranks
  double launches;  ///< by each rank that has work, as are the waits
  double waits;
  double busy_ranks;
};

struct Forecast {
  double cpu_seconds;
  double gpu_seconds;

  [[nodiscard]] constexpr bool favours_gpu() const { return gpu_seconds < cpu_seconds; }
};

constexpr Forecast forecast(const Workload& work, double threads, double ranks_per_gpu) {
  constexpr double core_rate = 5e10;       // flop/s: what a server core's float64 products reach
  constexpr double gpu_rate = 3e13;        // about half of an H100's rating
  constexpr double launch_seconds = 8e-6;  // the host's time, LibTorch's dispatch included
  constexpr double wait_seconds = 2e-5;    // to drain the queue and fill it again
  constexpr double start_seconds = 2;      // to make a context, and load cuBLAS and cuSOLVER
  const double share = work.flops / work.busy_ranks;
  const double latency = (work.launches * launch_seconds) + (work.waits * wait_seconds);
  return {.cpu_seconds = share / (threads * core_rate),
          .gpu_seconds = start_seconds + (ranks_per_gpu * ((share / gpu_rate) + latency))};
}

}  // namespace tppinn::app
