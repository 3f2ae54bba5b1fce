#include "comm/ring.hpp"
#include "support/fixtures.hpp"

namespace tppinn::test {
namespace {

TEST(Range, PiecesCoverItOnceBeyond32Bits) {
  const comm::Range whole{5, 10'000'000'019};
  Index next = whole.first;
  for (Index part = 0; part < 7; ++part) {
    EXPECT_EQ(whole.piece(part, 7).first, next);
    next += whole.piece(part, 7).count;
  }
  EXPECT_EQ(next, whole.first + whole.count);
}

TEST(Communicator, OneRanksErrorReachesAll) {
  const auto ranks = comm::Communicator::world();
  const auto on_last = [&](const auto& error) {
    ranks.together([&] {
      if (ranks.rank() == ranks.size() - 1) throw error;
    });
  };
  EXPECT_EQ(message_of([&] { on_last(InputError("bad")); }), "bad");
  EXPECT_EQ(message_of<SharedFault>([&] { on_last(std::runtime_error("broken")); }), "broken");
}

TEST(Communicator, RefusesNcclWithoutGpus) {
  const auto place = [] {
    comm::place(comm::Communicator::world(), {.kind = "cpu", .threads = 1, .reduction = "nccl"});
  };
  EXPECT_EQ(message_of(place), "--reduction nccl: every rank needs a GPU to itself");
}

TEST(Communicator, TradesWithSomeRanksAndNotOthers) {
  for (const auto type : {at::kDouble, at::kComplexDouble})
    expect_a_ring_to_trade(comm::Communicator::world(), type);
}

TEST(Communicator, GathersTextsOfAnyLength) {
  const auto ranks = comm::Communicator::world();
  const auto texts = ranks.gather(std::string(ranks.rank(), 'a'));
  ASSERT_EQ(std::ssize(texts), ranks.size());
  for (int rank = 0; rank < ranks.size(); ++rank) EXPECT_EQ(texts[rank], std::string(rank, 'a'));
}

}  // namespace
}  // namespace tppinn::test
