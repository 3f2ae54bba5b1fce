// Counter-based random numbers: each is a pure function of a key and an index. Any rank can draw
// any of them, and a checkpoint needs no generator state.
#pragma once

#include <cstdint>

#include "tppinn/expr/op.hpp"

namespace tppinn::compute {

/// A key for the `index`th use of `key`: SplitMix64's output function of their combination.
TPPINN_INLINE std::uint64_t derive_key(std::uint64_t key, std::uint64_t index) {
  std::uint64_t bits = key + ((index + 1) * 0x9E3779B97F4A7C15ULL);
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL;
  return bits ^ (bits >> 31);
}

/// Uniform in the open interval (0, 1).
TPPINN_INLINE double uniform(std::uint64_t key, std::uint64_t index) {
  return (static_cast<double>(derive_key(key, index) >> 12) + 0.5) * 0x1p-52;
}

/// Standard normal, by the Box-Muller transform.
inline double normal(std::uint64_t key, std::uint64_t index) {
  return std::sqrt(-2 * std::log(uniform(key, 2 * index))) *
         std::cos(2 * M_PI * uniform(key, (2 * index) + 1));
}

/// A keyed permutation of [0, count).
class Permutation {
 public:
  TPPINN_INLINE Permutation(std::uint64_t key, std::uint64_t count) : count_(count) {
    while (((count - 1) >> bits_) != 0) ++bits_;
    for (int round = 0; round < rounds; ++round) keys_[round] = derive_key(key, round);
  }

  /// Each round is a bijection of the `bits_`-bit numbers; repeating them until the result is in
  /// range makes one of the range.
  TPPINN_INLINE std::uint64_t operator()(std::uint64_t index) const {
    const std::uint64_t mask = (std::uint64_t{1} << bits_) - 1;
    do {
      for (const std::uint64_t key : keys_) {
        index = ((index * (key | 1)) + (key >> 17)) & mask;
        index ^= index >> ((bits_ + 1) / 2);
      }
    } while (index >= count_);
    return index;
  }

 private:
  static constexpr int rounds = 4;
  std::uint64_t keys_[rounds]{};
  std::uint64_t count_;
  int bits_ = 1;
};

}  // namespace tppinn::compute
