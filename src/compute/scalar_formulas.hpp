// The formulas one lane at a time, as a GPU thread runs them.
#pragma once

#include "tppinn/compute/kernels.hpp"
#include "tppinn/compute/random.hpp"

namespace tppinn::compute::scalar {

template <class T>
struct Lane {
  static constexpr int size = 1;
  using Narrow = Lane;
  T value;

  Lane() = default;
  TPPINN_INLINE explicit Lane(T number) : value(number) {}
  TPPINN_INLINE static Lane load(const T* from) { return Lane(*from); }
  TPPINN_INLINE void store(T* to) const { *to = value; }
  TPPINN_INLINE Lane operator+(Lane other) const { return Lane(value + other.value); }
  TPPINN_INLINE Lane operator-(Lane other) const { return Lane(value - other.value); }
  TPPINN_INLINE Lane operator*(Lane other) const { return Lane(value * other.value); }
  [[nodiscard]] TPPINN_INLINE Lane tanh() const { return Lane(std::tanh(value)); }
  TPPINN_INLINE void sincos(Lane& sine, Lane& cosine) const {
    sine.value = std::sin(value);
    cosine.value = std::cos(value);
  }
};

#include "compute/formulas/all.inl"

/// What thread `index` of a one-dimensional launch does. A launch may have threads to spare.
template <class T, class Work>
TPPINN_INLINE void run_thread(const Work& work, Index index) {
  const Index row = index / work.extent.lanes;
  if (row < work.extent.rows) run<Lane, T>(work, row, index - (row * work.extent.lanes));
}

}  // namespace tppinn::compute::scalar
