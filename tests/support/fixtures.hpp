// What several tests set up.
#pragma once

#include <gtest/gtest.h>

#include "tppinn/adapt/planning.hpp"
#include "tppinn/stage/stage.hpp"

namespace tppinn::test {

using compute::Index;

/// This rank on its own.
comm::Placement alone(const compute::Device& device = compute::Device::cpu(1));
/// All ranks.
comm::Placement everyone(const compute::Device& device = compute::Device::cpu(1));

/// A shipped config, such as "droplet/breather", with overrides.
problem::Config shipped(const std::string& name, const std::vector<std::string>& overrides = {});
problem::Config written(const std::string& text, const std::vector<std::string>& overrides = {});

/// A problem's first stage, at weights that are random in every layer.
struct FirstStage {
  FirstStage(problem::Config config, comm::Placement placement);

  stage::RunContext context;
  stage::Stage stage;
  Tensor trained;
};

/// The largest difference, over the largest element expected.
double mismatch(const Tensor& actual, const Tensor& expected);

/// Solves the stage's damped normal equations, which involves all of its Gram matrix.
Tensor damped_step(FirstStage& first);

/// Normal numbers that are the same on every rank.
Tensor noise(at::IntArrayRef shape, std::uint64_t key);

/// The message of the `Error` that `work` throws, or nothing.
template <class Error = InputError, class Work>
std::string message_of(const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

}  // namespace tppinn::test
