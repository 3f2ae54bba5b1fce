// `--device auto`: the device that is quicker for the run, judged by its first attempt.
#pragma once

#include "tppinn/stage/context.hpp"

namespace tppinn::app {

/// Moves a run that has been placed on the CPU to GPUs, if they are quicker. Returns what it chose
/// and why, or nothing if there are no GPUs. The same config on the same ranks always gets the same
/// device, so a resumed run does. Collective.
std::optional<std::string> choose_device(stage::RunContext& context, comm::DeviceRequest request);

}  // namespace tppinn::app
