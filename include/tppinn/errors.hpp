// The ways a command ends early. `main` turns each into an exit status.
#pragma once

#include <stdexcept>

namespace tppinn {

/// Something the user wrote is wrong. The message names the place and the cause.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A fault while running that every rank throws together, so that all can end in good order.
struct SharedFault : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A signal or a deadline asks the run to stop. Every rank throws it together.
struct Interrupted : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace tppinn
