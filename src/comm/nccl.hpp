// Collectives between cards. nccl.cpp implements this, or no_nccl.cpp in a build without CUDA.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

namespace tppinn::comm {

class Nccl {
 public:
  /// The name of a new group, for one rank to send to the others.
  static std::string new_group();
  /// Joins with the current card.
  static std::shared_ptr<Nccl> join(const std::string& group, int rank, int size);

  virtual ~Nccl() = default;
  virtual void sum(void* doubles, std::int64_t count) = 0;
  virtual void broadcast(void* doubles, std::int64_t count, int root) = 0;
};

}  // namespace tppinn::comm
