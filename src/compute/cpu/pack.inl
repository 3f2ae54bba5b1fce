// A few SIMD vectors that act as one number. Several at once hide each operation's latency, and
// share the cost of looking up a jet's terms.

template <class T>
struct Pack {
  using Tag = hn::ScalableTag<T>;
  static constexpr int lanes = hn::MaxLanes(Tag());
  static constexpr int count = HWY_MIN(4, granule / lanes);
  static constexpr int size = count * lanes;
  hn::Vec<Tag> parts[count];

  Pack() = default;
  TPPINN_INLINE explicit Pack(T number) {
    for (auto& part : parts) part = hn::Set(Tag(), number);
  }

  TPPINN_INLINE static Pack load(const T* from) {
    Pack result;
    for (int n = 0; n < count; ++n) result.parts[n] = hn::LoadU(Tag(), from + (n * lanes));
    return result;
  }
  TPPINN_INLINE void store(T* to) const {
    for (int n = 0; n < count; ++n) hn::StoreU(parts[n], Tag(), to + (n * lanes));
  }

  TPPINN_INLINE Pack operator+(const Pack& other) const {
    Pack result;
    for (int n = 0; n < count; ++n) result.parts[n] = hn::Add(parts[n], other.parts[n]);
    return result;
  }
  TPPINN_INLINE Pack operator-(const Pack& other) const {
    Pack result;
    for (int n = 0; n < count; ++n) result.parts[n] = hn::Sub(parts[n], other.parts[n]);
    return result;
  }
  TPPINN_INLINE Pack operator*(const Pack& other) const {
    Pack result;
    for (int n = 0; n < count; ++n) result.parts[n] = hn::Mul(parts[n], other.parts[n]);
    return result;
  }

  [[nodiscard]] TPPINN_INLINE Pack tanh() const {
    Pack result;
    HWY_UNROLL(4)
    for (int n = 0; n < count; ++n) result.parts[n] = hn::Tanh(Tag(), parts[n]);
    return result;
  }
  TPPINN_INLINE void sincos(Pack& sine, Pack& cosine) const {
    HWY_UNROLL(4)
    for (int n = 0; n < count; ++n) hn::SinCos(Tag(), parts[n], sine.parts[n], cosine.parts[n]);
  }
};
