#include "tppinn/march/results.hpp"

namespace tppinn::march {

const char* version() { return TPPINN_VERSION; }

}  // namespace tppinn::march
