// What `check` and `bench` print. Both are collective.
#pragma once

#include "app/options.hpp"
#include "tppinn/march/setting.hpp"

namespace tppinn::app {

void check(march::Setting& setting, const Options& options);
void bench(march::Setting& setting, const Options& options);

}  // namespace tppinn::app
