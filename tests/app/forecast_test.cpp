#include "app/forecast.hpp"

#include <gtest/gtest.h>

namespace tppinn::app {
namespace {

// A thousand steps of the paper's Adam.
constexpr Workload wide_network{.flops = 2e14, .launches = 1.7e5, .waits = 2e3, .busy_ranks = 1};

TEST(Forecast, GivesLargeProductsToTheGpu) {
  EXPECT_TRUE(forecast(wide_network, 64, 1).favours_gpu());
}

TEST(Forecast, KeepsManySmallLaunchesOnTheCpu) {
  Workload patches{.flops = 5e11, .launches = 1e7, .waits = 1e5, .busy_ranks = 1};
  EXPECT_FALSE(forecast(patches, 1, 1).favours_gpu());
  patches.launches = 1e4;
  EXPECT_TRUE(forecast(patches, 1, 1).favours_gpu());
}

TEST(Forecast, DoesNotStartAGpuForAShortRun) {
  const Workload brief{.flops = 1e10, .launches = 10, .waits = 1, .busy_ranks = 1};
  EXPECT_FALSE(forecast(brief, 1, 1).favours_gpu());
}

TEST(Forecast, CountsCoresAndTheRanksThatShareAGpu) {
  const Workload work{.flops = 2e13, .launches = 5e5, .waits = 5e4, .busy_ranks = 16};
  EXPECT_TRUE(forecast(work, 1, 1).favours_gpu());
  EXPECT_FALSE(forecast(work, 1, 16).favours_gpu());
  EXPECT_FALSE(forecast(work, 8, 1).favours_gpu());
}

}  // namespace
}  // namespace tppinn::app
