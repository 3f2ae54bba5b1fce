// A few SIMD vectors that act as one number. Several at once hide each operation's latency, and
// share the cost of looking up a jet's terms.

template <class T, int most_lanes>
struct PackOf {
  using Tag = hn::ScalableTag<T>;
  static constexpr int lanes = hn::MaxLanes(Tag());
  static constexpr int count = HWY_MIN(8, most_lanes / lanes);
  static constexpr int size = count * lanes;
  /// Few enough vectors for a whole series of them to stay in registers.
  using Narrow = PackOf<T, 2 * lanes>;
  hn::Vec<Tag> parts[count];

  PackOf() = default;
  TPPINN_INLINE explicit PackOf(T number) {
    for (auto& part : parts) part = hn::Set(Tag(), number);
  }

  TPPINN_INLINE static PackOf load(const T* from) {
    PackOf result;
    for (int n = 0; n < count; ++n) result.parts[n] = hn::LoadU(Tag(), from + (n * lanes));
    return result;
  }
  TPPINN_INLINE void store(T* to) const {
    for (int n = 0; n < count; ++n) hn::StoreU(parts[n], Tag(), to + (n * lanes));
  }

  TPPINN_INLINE PackOf operator+(const PackOf& other) const {
    PackOf result;
    for (int n = 0; n < count; ++n) result.parts[n] = hn::Add(parts[n], other.parts[n]);
    return result;
  }
  TPPINN_INLINE PackOf operator-(const PackOf& other) const {
    PackOf result;
    for (int n = 0; n < count; ++n) result.parts[n] = hn::Sub(parts[n], other.parts[n]);
    return result;
  }
  TPPINN_INLINE PackOf operator*(const PackOf& other) const {
    PackOf result;
    for (int n = 0; n < count; ++n) result.parts[n] = hn::Mul(parts[n], other.parts[n]);
    return result;
  }

  [[nodiscard]] TPPINN_INLINE PackOf tanh() const {
    PackOf result;
    HWY_UNROLL(8)
    for (int n = 0; n < count; ++n) result.parts[n] = hn::Tanh(Tag(), parts[n]);
    return result;
  }
  TPPINN_INLINE void sincos(PackOf& sine, PackOf& cosine) const {
    HWY_UNROLL(8)
    for (int n = 0; n < count; ++n) hn::SinCos(Tag(), parts[n], sine.parts[n], cosine.parts[n]);
  }
};

template <class T>
using Pack = PackOf<T, granule>;
template <class T>
using WidePack = PackOf<T, 2 * granule>;
