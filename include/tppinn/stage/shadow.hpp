// What is marched beside a run's solution to measure its error, as a stage leaves it.
#pragma once

#include "tppinn/network/model.hpp"
#include "tppinn/stage/records.hpp"

namespace tppinn::stage {

struct Shadow {
  /// What a finer solution differs by: from the companion if there is one, and else from the stage.
  std::optional<network::Model> error{};
  /// Chebyshev patches that solve the problem too, beside a stage that is not batched.
  std::optional<network::Model> companion{};
  Progress progress{};  ///< of the companion's own march
  /// A family has no shadow but these: one for each member that is measured.
  std::vector<Shadow> members{};
};

}  // namespace tppinn::stage
