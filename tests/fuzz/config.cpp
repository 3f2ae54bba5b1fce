// Any bytes must give a config or an `InputError`.
#include "tppinn/problem/config.hpp"

#include "tppinn/errors.hpp"
#include "tppinn/problem/scales.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  using namespace tppinn::problem;
  try {
    static_cast<void>(Scales(parse_config({bytes, size}, "fuzzed.toml").problem));
  } catch (const tppinn::InputError&) {  // NOLINT(bugprone-empty-catch)
  }
  return 0;
}
