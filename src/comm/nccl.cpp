#include "comm/nccl.hpp"

#include <c10/cuda/CUDAStream.h>
#include <fmt/format.h>
#include <nccl.h>

#include <chrono>
#include <cstring>
#include <exception>
#include <stdexcept>
#include <thread>

namespace tppinn::comm {
namespace {

// Ranks meet at least every few seconds, except while the root writes a large file.
constexpr std::chrono::minutes deadline{10};

[[noreturn]] void fail(const std::string& cause) {
  throw std::runtime_error(fmt::format("NCCL: {}; --reduction mpi runs without NCCL", cause));
}

/// The result gives only the kind of a failure. NCCL keeps the cause as its last error, which is
/// one for the whole process.
void check(ncclResult_t result) {
  if (result == ncclSuccess || result == ncclInProgress) return;
  const std::string_view cause = ncclGetLastError(nullptr);
  fail(fmt::format("{}{}{}", ncclGetErrorString(result), cause.empty() ? "" : ": ", cause));
}

class Group : public Nccl {
 public:
  Group(const ncclUniqueId& id, int rank, int size) {
    check(ncclCommInitRank(&handle_, size, id, rank));
  }
  // Both ncclCommDestroy and ncclCommAbort may wait for the other ranks, which know nothing of an
  // exception here. It would then never be reported, so the group is left to end with the process.
  ~Group() override {
    if (std::uncaught_exceptions() == 0) ncclCommDestroy(handle_);
  }
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;

  void sum(void* doubles, std::int64_t count) override {
    check(ncclAllReduce(doubles, doubles, count, ncclDouble, ncclSum, handle_, stream()));
    wait();
  }

  void broadcast(void* doubles, std::int64_t count, int root) override {
    check(ncclBroadcast(doubles, doubles, count, ncclDouble, root, handle_, stream()));
    wait();
  }

  // In one group, so that two ranks that send to each other do not both wait for a receiver.
  void exchange(std::span<const Message> sent, std::span<const Message> received) override {
    check(ncclGroupStart());
    for (const auto& [rank, data, count] : sent)
      check(ncclSend(data, count, ncclDouble, rank, handle_, stream()));
    for (const auto& [rank, data, count] : received)
      check(ncclRecv(data, count, ncclDouble, rank, handle_, stream()));
    check(ncclGroupEnd());
    wait();
  }

 private:
  static c10::cuda::CUDAStream stream() { return c10::cuda::getCurrentCUDAStream(); }

  // A failed collective may never end, so the host polls for it instead of blocking on the stream.
  void wait() {
    const auto start = std::chrono::steady_clock::now();
    while (!stream().query()) {
      ncclResult_t state = ncclSuccess;
      check(ncclCommGetAsyncError(handle_, &state));
      check(state);
      if (std::chrono::steady_clock::now() - start > deadline)
        fail(fmt::format("a collective has not ended in {} minutes", deadline.count()));
      std::this_thread::yield();
    }
  }

  ncclComm_t handle_ = nullptr;
};

}  // namespace

std::string Nccl::new_group() {
  ncclUniqueId id;
  check(ncclGetUniqueId(&id));
  return {id.internal, sizeof(id.internal)};
}

std::shared_ptr<Nccl> Nccl::join(const std::string& group, int rank, int size) {
  ncclUniqueId id;
  std::memcpy(id.internal, group.data(), sizeof(id.internal));
  return std::make_shared<Group>(id, rank, size);
}

}  // namespace tppinn::comm
