// The two matrix products of a training step, with their sums held in registers.
//
// A tile is already laid out as these loops read it, so nothing is packed, and float32 products
// add straight into float64 sums. docs/performance.md has the measurements beside BLAS.

constexpr bool has_32_registers = HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64;

/// `height` rows and `width` vectors of `c = a b`, where element (r, k) of a is
/// `a[r * a_row + k * a_step]`.
template <int height, int width, class T>
HWY_INLINE void multiply_block(const T* a, Index a_row, Index a_step, Matrix<T> b, T* c,
                               Index c_row) {
  const hn::ScalableTag<T> tag;
  constexpr Index lanes = hn::MaxLanes(tag);
  hn::Vec<decltype(tag)> sums[height][width];
  TPPINN_UNROLLED (r, height)
    TPPINN_UNROLLED (v, width) sums[r][v] = hn::Zero(tag);
#pragma GCC unroll 2
  for (Index k = 0; k < b.rows; ++k, a += a_step) {
    hn::Vec<decltype(tag)> right[width];
    TPPINN_UNROLLED (v, width) right[v] = hn::LoadU(tag, b.row(k) + (v * lanes));
    TPPINN_UNROLLED (r, height) {
      const auto left = hn::Set(tag, a[r * a_row]);
      TPPINN_UNROLLED (v, width) sums[r][v] = hn::MulAdd(left, right[v], sums[r][v]);
    }
  }
  TPPINN_UNROLLED (r, height)
    TPPINN_UNROLLED (v, width) {
      hn::StoreU(sums[r][v], tag, c + (r * c_row) + (v * lanes));
    }
}

/// Rows `first` onwards of one strip of columns, in the tallest blocks that fit.
template <int height, int width, class T>
void multiply_strip(Transpose transpose, Matrix<T> a, Matrix<T> b, Matrix<T> c, Index first) {
  const Index a_row = transpose == Transpose::Yes ? 1 : a.stride;
  const Index a_step = transpose == Transpose::Yes ? a.stride : 1;
  for (; first + height <= c.rows; first += height) {
    // The next strip of b is asked for a few rows at a time.
    for (Index r = first; r < std::min(first + height, b.rows); ++r) {
      for (Index n = 0; n < b.columns; n += 64 / sizeof(T)) hwy::Prefetch(b.row(r) + b.columns + n);
    }
    multiply_block<height, width>(a.data + (first * a_row), a_row, a_step, b, c.row(first),
                                  c.stride);
  }
  if constexpr (height > 1) {
    if (first < c.rows) multiply_strip<height - 1, width>(transpose, a, b, c, first);
  }
}

template <class T, int width = has_32_registers ? 4 : 2>
void multiply(Transpose transpose, Matrix<T> a, Matrix<T> b, Matrix<T> c, Index first = 0) {
  constexpr Index strip = width * hn::MaxLanes(hn::ScalableTag<T>());
  for (; first + strip <= c.columns; first += strip) {
    multiply_strip<6, width>(transpose, a, b.slice_columns(first, strip),
                             c.slice_columns(first, strip), 0);
  }
  if constexpr (strip > granule) {
    if (first < c.columns) multiply<T, width / 2>(transpose, a, b, c, first);
  }
}

/// Adds a vector's halves until it has the lanes of `target`.
template <class Target, class V>
HWY_INLINE hn::Vec<Target> fold_to(Target target, V vector) {
  if constexpr (hn::MaxLanes(hn::DFromV<V>()) == hn::MaxLanes(Target())) {
    return vector;
  } else {
    const hn::Half<hn::DFromV<V>> half;
    return fold_to(target, hn::Add(hn::LowerHalf(half, vector), hn::UpperHalf(half, vector)));
  }
}

/// The sums of each of four vectors' lanes, added to the first `count` of `c`.
template <class V>
HWY_INLINE void add_lane_sums(const V (&sums)[4], double* c, Index count) {
  const hn::DFromV<V> tag;
  using T = hn::TFromV<V>;
  constexpr std::size_t lanes = hn::MaxLanes(tag);
  if constexpr (lanes < 4) {
    for (Index n = 0; n < count; ++n) c[n] += hn::ReduceSum(tag, sums[n]);
  } else {
    // Two rounds of a transposing sum leave a part of sum n in every lane n modulo 4.
    const auto pair = [&](V even, V odd) HWY_ATTR {
      return hn::Add(hn::InterleaveEven(tag, even, odd), hn::InterleaveOdd(tag, even, odd));
    };
    const V low = pair(sums[0], sums[1]);
    const V high = pair(sums[2], sums[3]);
    V mixed;
    if constexpr (sizeof(T) == 4) {
      const hn::Repartition<double, decltype(tag)> wide;
      const auto l = hn::BitCast(wide, low);
      const auto h = hn::BitCast(wide, high);
      mixed = hn::Add(hn::BitCast(tag, hn::InterleaveEven(wide, l, h)),
                      hn::BitCast(tag, hn::InterleaveOdd(wide, l, h)));
    } else {
      mixed = hn::Add(hn::OddEvenBlocks(high, low),
                      hn::SwapAdjacentBlocks(hn::OddEvenBlocks(low, high)));
    }
    const hn::FixedTag<T, 4> four;
    const auto folded = fold_to(four, mixed);
    if (count == 4) {
      HWY_ALIGN T totals[4];
      hn::Store(folded, four, totals);
      for (int n = 0; n < 4; ++n) c[n] += totals[n];
    } else {
      for (Index n = 0; n < count; ++n) c[n] += hn::ExtractLane(folded, n);
    }
  }
}

/// `c += a b'` for `height` rows of a and the first `count` of four rows of b.
template <int height, class T>
HWY_INLINE void add_product_block(Matrix<T> a, const T* const (&b)[4], Matrix<double> c,
                                  Index count) {
  if constexpr (height > 3 && !has_32_registers) {
    // The second part finds b in the first-level cache.
    add_product_block<3>(a, b, c, count);
    add_product_block<height - 3>(a.slice_rows(3, height - 3), b, c.slice_rows(3, height - 3),
                                  count);
  } else {
    const hn::ScalableTag<T> tag;
    TPPINN_UNROLLED (r, height) hwy::Prefetch(c.row(r) + 3);
    hn::Vec<decltype(tag)> sums[height][4];
    TPPINN_UNROLLED (r, height)
      TPPINN_UNROLLED (n, 4) sums[r][n] = hn::Zero(tag);
    for (Index k = 0; k < a.columns; k += hn::MaxLanes(tag)) {
      hn::Vec<decltype(tag)> left[height];
      TPPINN_UNROLLED (r, height) left[r] = hn::LoadU(tag, a.row(r) + k);
      TPPINN_UNROLLED (n, 4) {
        const auto right = hn::LoadU(tag, b[n] + k);
        TPPINN_UNROLLED (r, height) sums[r][n] = hn::MulAdd(left[r], right, sums[r][n]);
      }
    }
    TPPINN_UNROLLED (r, height) add_lane_sums(sums[r], c.row(r), count);
  }
}

/// `c += a b'` for the rows of a from `first` on, in the tallest blocks that fit.
template <int height, class T>
HWY_NOINLINE void add_product_rows(Matrix<T> a, Matrix<T> b, Matrix<double> c, Index first) {
  for (; first + height <= a.rows; first += height) {
    for (Index j = 0; j < b.rows; j += 4) {
      // Past the last row of b, that row is read again and its sums are dropped.
      const T* right_rows[4];
      TPPINN_UNROLLED (n, 4) right_rows[n] = b.row(std::min(j + n, b.rows - 1));
      add_product_block<height>(a.slice_rows(first, height), right_rows,
                                c.slice_rows(first, height).slice_columns(j, 4),
                                std::min<Index>(4, b.rows - j));
    }
  }
  if constexpr (height > 1) {
    if (first < a.rows) add_product_rows<height - 1>(a, b, c, first);
  }
}

constexpr int product_height = 6;

/// Rows of b that stay in the second-level cache while every row of a passes them.
template <class T>
Index cached_rows(Matrix<T> b) {
  constexpr Index bytes = (has_32_registers ? 480 : 240) << 10;
  return std::max<Index>(1, bytes / static_cast<Index>(12 * b.columns * sizeof(T))) * 12;
}

template <class T>
void add_products(Matrix<T> a, Matrix<T> b, Matrix<double> c) {
  // Short enough for the rows of a that are in use to stay in the first-level cache.
  const Index pieces = ceil_div(a.columns * static_cast<Index>(sizeof(T)), 4096);
  const Index length = round_up(ceil_div(a.columns, pieces), granule);
  for (Index k = 0; k < a.columns; k += length) {
    const Matrix<T> left = a.slice_columns(k, std::min(length, a.columns - k));
    const Matrix<T> right = b.slice_columns(k, left.columns);
    for (Index j = 0; j < b.rows; j += cached_rows(right)) {
      const Index count = std::min(cached_rows(right), b.rows - j);
      add_product_rows<product_height>(left, right.slice_rows(j, count), c.slice_columns(j, count),
                                       0);
    }
  }
}

template <class T>
void add_gram(Matrix<T> a, Matrix<double> c, int part, int parts) {
  for (Index j = 0; j < a.rows; j += cached_rows(a)) {
    for (Index i = j; i < a.rows; i += product_height) {
      if ((i / product_height) % parts != part) continue;
      const Index height = std::min<Index>(product_height, a.rows - i);
      const Index count = std::min(cached_rows(a), i + height - j);
      add_product_rows<product_height>(a.slice_rows(i, height), a.slice_rows(j, count),
                                       c.slice_rows(i, height).slice_columns(j, count), 0);
    }
  }
}
