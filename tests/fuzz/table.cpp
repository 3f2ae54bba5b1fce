// Any bytes as a data file must give a table, initial data and observations, or an `InputError`.
#include <fmt/format.h>
#include <unistd.h>

#include <fstream>

#include "tppinn/errors.hpp"
#include "tppinn/problem/config.hpp"
#include "tppinn/problem/features.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  const std::string path = fmt::format("fuzzed-{}.csv", getpid());
  std::ofstream(path, std::ios::binary) << std::string_view(bytes, size);
  constexpr const char* config = R"toml(
    domain = { x = [0, 1], t = [0, 1] }
    pde = { fields.u = "real", equations = ["u_t = u_xx + diff(f(x, t), x, 2) + g(t)"] }
    functions = { "f(x, t)" = 0, "g(t)" = 0 }
    initial.u = 0
    boundary.x.periodic = true)toml";
  for (const char* use :
       {R"toml(functions."f(x, t)" = {{ file = "{}" }})toml",
        R"toml(functions."g(t)" = {{ file = "{}", columns.1 = "t", column = 2 }})toml",
        R"(initial.file = "{}")", R"(observations.file = "{}")"}) {
    try {
      using namespace tppinn::problem;
      const Config read =
          parse_config(config, "fuzzed.toml", {fmt::format(fmt::runtime(use), path)});
      static_cast<void>(Features(read.problem).clear_until(read.problem.domain.box, {}));
    } catch (const tppinn::InputError&) {  // NOLINT(bugprone-empty-catch)
    }
  }
  return 0;
}
