// Collectives between GPUs. nccl.cpp implements this, or no_nccl.cpp in a build without CUDA.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

namespace tppinn::comm {

/// Doubles that go to one rank, or come from it. It is never empty.
struct Message {
  int rank;
  double* data;
  int count;
};

class Nccl {
 public:
  /// The name of a new group, for one rank to send to the others.
  static std::string new_group();
  /// Joins with the current GPU.
  static std::shared_ptr<Nccl> join(const std::string& group, int rank, int size);

  virtual ~Nccl() = default;
  virtual void sum(void* doubles, std::int64_t count) = 0;
  virtual void broadcast(void* doubles, std::int64_t count, int root) = 0;
  /// Messages between two ranks arrive in the order in which they are sent.
  virtual void exchange(std::span<const Message> sent, std::span<const Message> received) = 0;
};

}  // namespace tppinn::comm
