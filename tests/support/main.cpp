// Every test binary runs under MPI, on any number of ranks. Only the root reports what passes.
#include <gtest/gtest.h>

#include "tppinn/comm/communicator.hpp"

int main(int argc, char** argv) {
  const tppinn::comm::Runtime runtime;
  const auto ranks = tppinn::comm::Communicator::world();
  testing::InitGoogleTest(&argc, argv);
  if (!ranks.is_root()) {
    auto& listeners = testing::UnitTest::GetInstance()->listeners();
    delete listeners.Release(listeners.default_result_printer());
  }
  const bool failed = RUN_ALL_TESTS() != 0;
  return ranks.any(failed) ? 1 : 0;
}
