#include "reference/problems.hpp"
#include "tppinn/reference/spectral.hpp"

namespace tppinn::test {
namespace {

TEST(DividedGrid, GivesTheAnswerOfOneRank) {
  const auto ranks = comm::Communicator::world();
  const auto self = comm::Communicator::self();
  for (const auto& [config, points] :
       {std::pair(moving_droplet(), 512), std::pair(plane_wave_2d(), 32),
        std::pair(trapped_3d(), 48)}) {
    auto request = request_for(config.problem);
    request.symbols.push_back(expr::Symbol::field(0, {1, 0, 0}));
    const auto solve = [&](const comm::Communicator& group) {
      return reference::solve_spectral_at(config.problem, {request}, group, {points, 10},
                                          {.min_points_per_rank = 1, .kept_per_rank = 1});
    };
    const auto divided = solve(ranks);
    EXPECT_EQ(divided.ranks, ranks.size());
    const Tensor whole = divided.whole(0, ranks);
    ranks.on_root([&] { EXPECT_LT(mismatch(whole, solve(self).answers.front()), 1e-12); });
  }
}

TEST(DividedGrid, ResumesFromItsFileAndReadsOtherRanksFramesThere) {
  const auto ranks = comm::Communicator::world();
  auto config = plane_wave_2d();
  config.problem.reference.tolerance = 1e-7;
  const auto request = request_for(config.problem);
  const ScratchFile file(ranks);
  int asked = 0;
  const reference::SpectralOptions options{
      .min_points_per_rank = 1,
      .pause =
          [&] { return ++asked == 2 ? reference::Pause::SaveAndStop : reference::Pause::None; },
      .file = file.path,
      .kept_per_rank = 1};
  const auto solve = [&](const comm::Communicator& group) {
    return reference::solve_spectral(config.problem, {request}, group, options);
  };
  EXPECT_NE(message_of<Interrupted>([&] { solve(ranks); }), "");
  const reference::SpectralSolution solution = solve(ranks);
  EXPECT_EQ(solution.keepers, ranks.size());
  ranks.on_root([&] {
    const Tensor frames = solution.frames(0, {0, request.grid.shape()[0]});
    EXPECT_LT(mismatch(frames, reference::sample_exact(config.problem, request)), 1e-6);
    EXPECT_TRUE(solve(comm::Communicator::self()).answers.front().equal(frames));
  });
}

}  // namespace
}  // namespace tppinn::test
