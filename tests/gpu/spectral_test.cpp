#include "gpu/fixture.hpp"
#include "reference/problems.hpp"

namespace tppinn::test {
namespace {

TEST_F(Gpu, SolvesSpectrallyAsTheHostDoes) {
  const comm::Placement placement = on_gpus();
  for (const auto& [config, points] :
       {std::pair(moving_droplet(), 512), std::pair(plane_wave_2d(), 32),
        std::pair(trapped_3d(), 32)}) {
    const auto request = request_for(config.problem);
    const auto solve = [&](at::Device device) {
      return reference::solve_spectral_at(config.problem, {request}, placement.ranks, {points, 40},
                                          {.min_points_per_rank = 1, .device = device})
          .whole(0, placement.ranks);
    };
    const Tensor on_gpu = solve(placement.device.options().device());
    EXPECT_LT(mismatch(on_gpu, solve(at::kCPU)), 1e-11);
  }
}

}  // namespace
}  // namespace tppinn::test
