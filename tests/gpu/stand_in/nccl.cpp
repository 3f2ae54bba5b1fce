// NCCL between stand-ins, by MPI on their backing. As in src/comm/nccl.cpp, each call is a launch
// and a wait.
#include "comm/nccl.hpp"

#include <mpi.h>

#include <stdexcept>
#include <vector>

#include "gpu/stand_in/stand_in.hpp"

namespace tppinn::comm {
namespace {

using stand_in::backing;
using stand_in::counts;

class StandInGroup : public Nccl {
 public:
  explicit StandInGroup(MPI_Comm ranks) : ranks_(ranks) {}

  void sum(void* doubles, std::int64_t count) override {
    record("nccl sum");
    MPI_Allreduce(MPI_IN_PLACE, backing(doubles), static_cast<int>(count), MPI_DOUBLE, MPI_SUM,
                  ranks_);
  }

  void broadcast(void* doubles, std::int64_t count, int root) override {
    record("nccl broadcast");
    MPI_Bcast(backing(doubles), static_cast<int>(count), MPI_DOUBLE, root, ranks_);
  }

  // The sends are synchronous: NCCL holds nothing for a receiver that is late.
  void exchange(std::span<const Message> sent, std::span<const Message> received) override {
    record("nccl exchange");
    std::vector<MPI_Request> requests;
    for (const auto& [rank, data, count] : sent) {
      ++counts().messages;
      counts().bytes += std::int64_t{8} * count;
      MPI_Issend(backing(data), count, MPI_DOUBLE, rank, tag, ranks_, &requests.emplace_back());
    }
    for (const auto& [rank, data, count] : received)
      MPI_Recv(backing(data), count, MPI_DOUBLE, rank, tag, ranks_, MPI_STATUS_IGNORE);
    MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
  }

 private:
  static constexpr int tag = 1;  // not that of the host's messages

  static void record(const char* name) {
    ++counts().launches[name];
    stand_in::wait(name);
  }

  MPI_Comm ranks_;
};

}  // namespace

std::string Nccl::new_group() { return "stand-in"; }

std::shared_ptr<Nccl> Nccl::join(const std::string& /*group*/, int /*rank*/, int size) {
  int everyone = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &everyone);
  if (size != 1 && size != everyone) throw std::logic_error("the stand-in joins one rank, or all");
  return std::make_shared<StandInGroup>(size == 1 ? MPI_COMM_SELF : MPI_COMM_WORLD);
}

}  // namespace tppinn::comm
