// The command `eval`.
#pragma once

#include "app/options.hpp"

namespace tppinn::app {

/// Prints the expressions at the file's points, as CSV. One rank does it alone.
void eval(const Options& options, const compute::Device& device);

}  // namespace tppinn::app
