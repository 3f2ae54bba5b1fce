#include "reference/problems.hpp"
#include "tppinn/reference/spectral.hpp"

namespace tppinn::test {
namespace {

TEST(DividedGrid, GivesTheAnswerOfOneRank) {
  const auto ranks = comm::Communicator::world();
  for (const auto& [config, points] :
       {std::pair(moving_droplet(), 512), std::pair(plane_wave_2d(), 32)}) {
    auto request = request_for(config.problem);
    request.symbols.push_back(expr::Symbol::field(0, {1, 0, 0}));
    const auto solve = [&](const comm::Communicator& group) {
      return reference::solve_spectral_at(config.problem, {request}, group, {points, 40},
                                          {.min_points_per_rank = 1});
    };
    const auto divided = solve(ranks);
    EXPECT_EQ(divided.ranks, ranks.size());
    EXPECT_LT(mismatch(divided.answers.front(), solve(comm::Communicator::self()).answers.front()),
              1e-12);
  }
}

}  // namespace
}  // namespace tppinn::test
