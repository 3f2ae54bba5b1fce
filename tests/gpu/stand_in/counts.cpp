#include <fmt/ranges.h>
#include <mpi.h>

#include <cstdlib>
#include <numeric>
#include <ranges>
#include <vector>

#include "gpu/stand_in/stand_in.hpp"

namespace tppinn::stand_in {
namespace {

std::string as_json(const Counts::ByName& by_name) {
  std::vector<std::string> members;
  for (const auto& [name, count] : by_name)
    members.push_back(fmt::format(R"("{}": {})", name, count));
  return fmt::format("{{{}}}", fmt::join(members, ", "));
}

int print_counts(MPI_Comm /*ranks*/, int /*key*/, void* /*value*/, void* /*state*/) {
  const Counts& all = counts();
  fmt::print(stderr,
             R"({{"launches": {}, "waits": {}, "flops": {}, "messages": {}, "bytes": {}, )"
             R"("launches_by_name": {}, "waits_by_name": {}}})"
             "\n",
             total(all.launches), total(all.waits), all.flops, all.messages, all.bytes,
             as_json(all.launches), as_json(all.waits));
  return MPI_SUCCESS;
}

}  // namespace

Counts& counts() {
  static Counts all;
  return all;
}

std::int64_t total(const Counts::ByName& by_name) {
  const auto values = std::views::values(by_name);
  return std::reduce(values.begin(), values.end());
}

// The program runs no destructors at its end, but MPI_Finalize deletes MPI_COMM_SELF's attributes.
void print_counts_at_end() {
  static int key = MPI_KEYVAL_INVALID;
  if (key != MPI_KEYVAL_INVALID || std::getenv("TPPINN_STAND_IN_COUNTS") == nullptr) return;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, print_counts, &key, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
}

}  // namespace tppinn::stand_in
