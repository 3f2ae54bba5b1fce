// What `check` and `bench` print. Both are collective.
#pragma once

#include "app/options.hpp"
#include "tppinn/stage/context.hpp"

namespace tppinn::app {

void check(stage::RunContext& context, const Options& options);
void bench(stage::RunContext& context, const Options& options);

}  // namespace tppinn::app
