// The ranks of a job. This folder is the only one that calls MPI or NCCL.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tppinn/compute/device.hpp"

namespace tppinn::comm {

using compute::Index;

/// MPI is running while this exists.
class Runtime {
 public:
  Runtime();
  ~Runtime();
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;

  /// Ends every rank at once: for a fault that the others do not know of.
  [[noreturn]] static void abort(int status);
};

/// The indices [first, first + count).
struct Range {
  Index first;
  Index count;

  [[nodiscard]] Index end() const { return first + count; }
  [[nodiscard]] bool contains(Index n) const { return n >= first && n < end(); }
  /// One of `parts` pieces that differ in length by at most one.
  [[nodiscard]] Range piece(Index part, Index parts) const {
    const Index length = count / parts;
    const Index longer = count % parts;
    return {first + (part * length) + std::min(part, longer), length + (part < longer ? 1 : 0)};
  }
};

/// Whether a rank sends its own part to itself, or has put it where it belongs.
enum class OwnPart : bool { Sent, InPlace };

class Nccl;

/// A group of ranks. Every call but the accessors is collective. Tensors are contiguous and
/// float64 or complex128, on either device.
class Communicator {
 public:
  static Communicator world();
  /// This rank on its own.
  static Communicator self();
  /// The ranks below `count`; nothing on the others. Only all of them together keep NCCL.
  [[nodiscard]] std::optional<Communicator> first(int count) const;
  /// The ranks that share this one's node.
  [[nodiscard]] Communicator node() const;

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool is_root() const { return rank_ == 0; }
  [[nodiscard]] Range share(Index count) const { return Range{0, count}.piece(rank_, size_); }
  /// The rank whose share of `count` holds n.
  [[nodiscard]] int owner(Index n, Index count) const {
    const Index longer = count % size_;
    const Index in_longer = longer * ((count / size_) + 1);
    return static_cast<int>(n < in_longer ? n / ((count / size_) + 1)
                                          : longer + ((n - in_longer) / (count / size_)));
  }

  /// Moves tensors on GPUs through NCCL from now on, if every rank has a GPU to itself. Until
  /// then, and otherwise, they go through the host.
  void connect_gpus(const compute::Device& device);
  [[nodiscard]] bool uses_nccl() const { return nccl_ != nullptr; }

  void sum(const Tensor& tensor) const;
  void broadcast(const Tensor& tensor, int root = 0) const;
  /// Rank r gets the next `send_counts[r]` elements of `send`; likewise for `receive`. Only
  /// ranks that trade send a message, or wait for each other.
  void all_to_all(const Tensor& send, const std::vector<Index>& send_counts, const Tensor& receive,
                  const std::vector<Index>& receive_counts, OwnPart own = OwnPart::Sent) const;

  /// The root's value. Decisions hang on such values, so that ranks never part ways by rounding.
  [[nodiscard]] double agree(double value, int root = 0) const;
  [[nodiscard]] std::string agree(std::string text, int root = 0) const;
  [[nodiscard]] double max(double value) const;
  [[nodiscard]] bool any(bool flag) const { return max(flag ? 1 : 0) > 0; }
  /// Every rank's text, in rank order.
  [[nodiscard]] std::vector<std::string> gather(const std::string& text) const;

  /// Runs `work`, which makes no collective call. If it throws on any rank, all ranks throw the
  /// lowest such rank's error: an `InputError` as such, anything else as a `SharedFault`.
  void together(const std::function<void()>& work) const;
  /// The same, with `work` run by the root alone.
  void on_root(const std::function<void()>& work) const;

 private:
  struct Handle;
  explicit Communicator(std::shared_ptr<Handle> handle);

  std::shared_ptr<Handle> handle_;
  std::shared_ptr<Nccl> nccl_;
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace tppinn::comm
