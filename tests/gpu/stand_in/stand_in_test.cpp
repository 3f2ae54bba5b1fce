// That the stand-in refuses what a GPU refuses, and the launches and waits that it counts.
#include "gpu/stand_in/stand_in.hpp"

#include <unistd.h>

#include "gpu/fixture.hpp"
#include "reference/problems.hpp"
#include "reference/spectral/launch.hpp"
#include "reference/spectral/stepper.hpp"
#include "tppinn/chebyshev/gauss_newton.hpp"

namespace tppinn::test {
namespace {

using stand_in::counts;

class StandIn : public testing::Test {
 protected:
  comm::Placement placement = on_gpus();
  Tensor host = noise({32, 32}, 1);
  Tensor gpu = host.to(placement.device.options());
};

/// Since the last call.
std::pair<Index, Index> launches_and_waits() {
  const stand_in::Counts made = std::exchange(counts(), {});
  return {stand_in::total(made.launches), stand_in::total(made.waits)};
}

// A system call reports the fault that a load would crash on.
TEST_F(StandIn, CannotBeReadByTheHost) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  EXPECT_EQ(write(ends[1], host.data_ptr(), 8), 8);
  EXPECT_EQ(write(ends[1], gpu.data_ptr(), 8), -1);
  EXPECT_EQ(errno, EFAULT);
  for (const int end : ends) close(end);
}

TEST_F(StandIn, RefusesTheHostsMemoryAndEmptyLaunches) {
  EXPECT_THROW(gpu.add(host), c10::Error);
  EXPECT_THROW(gpu.mm(host), c10::Error);
  const auto pack = [&](const Tensor& square, Index rows) {
    placement.device.backend<double>().launch(
        compute::PackTriangle{.extent = {rows, 32},
                              .square = compute::view<double>(square),
                              .packed = gpu.data_ptr<double>(),
                              .unpack = false});
  };
  EXPECT_NO_THROW(pack(gpu.clone(), 32));
  EXPECT_THROW(pack(host, 32), std::logic_error);
  EXPECT_THROW(pack(gpu.clone(), 0), c10::Error);
}

TEST_F(StandIn, GivesNewMemoryAsNan) {
  EXPECT_TRUE(gpu.new_empty({100}).isnan().all().item<bool>());
}

TEST_F(StandIn, DeliversADownloadOnlyAfterAWait) {
  const Tensor download = gpu.to(at::kCPU, at::kDouble, /*non_blocking=*/true);
  EXPECT_TRUE(download.isnan().all().item<bool>());
  placement.device.synchronize();
  EXPECT_TRUE(download.equal(host));
}

TEST_F(StandIn, CountsLaunchesAndWaitsButNotViews) {
  launches_and_waits();
  const Tensor sum = gpu.t().slice(0, 1).mul(gpu[0]).sum();
  EXPECT_DOUBLE_EQ(sum.item<double>(), host.t().slice(0, 1).mul(host[0]).sum().item<double>());
  gpu.copy_(host);
  EXPECT_EQ(launches_and_waits(), (std::pair<Index, Index>(2, 2)));
}

TEST_F(StandIn, TakesThePapersAdamStepIn170Launches) {
  FirstStage first(shipped("../perf/adam"), placement);
  const auto adam = optimize::Optimizer::create({.method = problem::Method::Adam}, placement);
  optimize::State state;
  for (Index step = 0; step < 2; ++step) {
    launches_and_waits();
    first.stage.resample(first.trained, step);
    adam->step(first.stage, first.trained, state);
  }
  const auto [launches, waits] = launches_and_waits();
  EXPECT_LE(launches, 170);
  EXPECT_LE(waits, 2);
}

TEST_F(StandIn, TakesAnIterationOfConjugateGradientsInAsManyLaunchesOnMorePatches) {
  const auto iteration_on = [&](const std::string& patches) {
    const FirstSlab first(
        shipped("droplet/collision-2d", {"network.patches=" + patches, "network.degree=4"}),
        placement);
    chebyshev::LeastSquares problem = first.slab->problem();
    std::vector<std::pair<Index, Index>> between_polls;
    chebyshev::GaussNewton solver(problem, [&] { between_polls.push_back(launches_and_waits()); });
    solver.minimize(first.guess, 0);
    return between_polls.at(2);
  };
  EXPECT_EQ(iteration_on("{ x = 4, y = 4 }"), iteration_on("{ x = 7, y = 7 }"));
  // Patches as small as these add the coarse space.
  EXPECT_EQ(iteration_on("{ x = 20, y = 20 }"), iteration_on("{ x = 28, y = 28 }"));
}

TEST_F(StandIn, TakesASpectralStepWithoutACopyToTheHost) {
  const problem::Config config = trapped_3d();
  const reference::SplitSystem system(config.problem);
  reference::Stepper stepper(config.problem, system, {32, 32, 32}, reference::Scheme::Exponential,
                             placement.ranks, reference::place_for(gpu.device()));
  stepper.advance(0, 0.01, {0, 1});
  launches_and_waits();
  stepper.advance(0.01, 0.01, {0, 1});
  const auto [launches, waits] = launches_and_waits();
  EXPECT_GT(launches, 0);
  EXPECT_EQ(waits, 0);
}

}  // namespace
}  // namespace tppinn::test
