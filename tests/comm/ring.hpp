// A test of `Communicator::all_to_all`, for tensors on either device.
#pragma once

#include "support/fixtures.hpp"

namespace tppinn::test {

/// Rank r sends r + 1 numbers to the next rank round a ring, and nothing to the others.
inline void expect_a_ring_to_trade(const comm::Communicator& ranks, at::TensorOptions options) {
  const auto parcel = [&](int sender) { return noise({sender + 1}, sender).to(options); };
  const int before = (ranks.rank() + ranks.size() - 1) % ranks.size();
  std::vector<Index> sent(ranks.size());
  std::vector<Index> received(ranks.size());
  sent[(ranks.rank() + 1) % ranks.size()] = ranks.rank() + 1;
  received[before] = before + 1;
  const Tensor found = parcel(before).zero_();
  ranks.all_to_all(parcel(ranks.rank()), sent, found, received);
  EXPECT_TRUE(found.equal(parcel(before)));
}

}  // namespace tppinn::test
