// What the tests on a GPU set up.
#pragma once

#include "support/fixtures.hpp"
#include "tppinn/stage/slab.hpp"

namespace tppinn::test {

class Gpu : public testing::Test {
 protected:
  void SetUp() override {
    if (compute::Device::gpu_count() == 0) GTEST_SKIP() << "no GPU";
  }
};

/// All ranks.
inline comm::Placement on_gpus() {
  return comm::place(comm::Communicator::world(), {.kind = "cuda"});
}

/// A problem's first slab of batched patches, and its first guess.
struct FirstSlab {
  FirstSlab(problem::Config config, comm::Placement placement)
      : context(std::move(config), std::move(placement)),
        architecture(
            stage::batched_architecture(context, adapt::plan_attempt(context, {}, 1, 0), handoff)) {
    slab = std::make_unique<stage::Slab>(context, architecture, handoff, 0, none);
    guess = slab->first_guess(none);
  }

  std::optional<network::Model> none;
  stage::RunContext context;
  stage::Handoff handoff = stage::survey(context, none, 0);
  network::Architecture architecture;
  std::unique_ptr<stage::Slab> slab;
  Tensor guess;
};

}  // namespace tppinn::test
