// Kernels that carry jets through an activation and back. See all.inl for how this is included.
//
// With y = f(z) and s = f'(z), the chain rule y' = s z' along an axis d gives
//
//     y_k = sum_j (j_d / k_d) z_j s_(k-j),
//
// which needs s only below k. Each activation's slope follows from its value (1 - y^2 for tanh;
// s' = -y z' for sin and cos), so the two series grow together. A change dz moves y by the series
// product s dz, so the backward pass is that product transposed, whatever f is.
//
// Most jets have no mixed derivative. Each axis is then a line of its own, whose sums are known
// when compiling and stay in registers. The others look their sums up, and work in memory.

template <int order>
struct Line {};

/// The value and one line of a jet, in registers.
template <class V, int order>
struct Series {
  V at[order + 1];

  TPPINN_INLINE V operator[](int k) const { return at[k]; }
  TPPINN_INLINE void set(int k, const V& value) { at[k] = value; }

  /// The line's channels follow channel `before`.
  template <class T>
  TPPINN_INLINE void load(const Jet<V, T>& jet, int before) {
    TPPINN_UNROLLED (k, order + 1) at[k] = jet[k == 0 ? 0 : before + k];
  }
  template <class T>
  TPPINN_INLINE void store_line(const Jet<V, T>& jet, int before) const {
    TPPINN_UNROLLED (k, order) jet.set(before + k + 1, at[k + 1]);
  }
};

template <class V, int order>
TPPINN_INLINE V sum(Line<order> /*rules*/, JetRules::Sum which, int k, const Series<V, order>& a,
                    const Series<V, order>& b) {
  V total(-0.0);  // which the compiler may leave out of a sum, unlike +0
  TPPINN_UNROLLED (j, order + 1) {
    if (which == JetRules::Adjoint && k + j <= order) total = total + (a[k + j] * b[j]);
    if (which == JetRules::Square && 2 * j < k) total = total + (a[j] * b[k - j]);
    if (which == JetRules::Chain && j > 0 && j <= k) total = total + (V(j) * a[j] * b[k - j]);
  }
  if (which == JetRules::Square)
    total = k % 2 == 0 ? total + total + (a[k / 2] * b[k / 2]) : total + total;
  return which == JetRules::Chain ? V(1.0 / k) * total : total;
}

template <class V>
TPPINN_INLINE void value_and_slope(Activation activation, const V& z, V& value, V& slope) {
  if (activation == Activation::Tanh) {
    value = z.tanh();
    slope = V(1) - (value * value);
  } else if (activation == Activation::Sin) {
    z.sincos(value, slope);
  } else if (activation == Activation::Cos) {
    z.sincos(slope, value);
    slope = V(0) - slope;
  } else {
    value = V(0.5) + (V(0.5) * (V(0.5) * z).tanh());
    slope = value - (value * value);
  }
}

/// Channel k of y and s, from those below it. For swish they are the sigmoid's.
template <class V, class Rules, class Channels>
TPPINN_INLINE void grow(Activation activation, const Rules& rules, int k, const Channels& z,
                        Channels& y, Channels& s) {
  y.set(k, sum(rules, JetRules::Chain, k, z, s));
  if (activation == Activation::Sin || activation == Activation::Cos) {
    s.set(k, V(0) - sum(rules, JetRules::Chain, k, z, y));
  } else {
    s.set(k,
          (activation == Activation::Tanh ? V(0) : y[k]) - sum(rules, JetRules::Square, k, y, y));
  }
}

// A line of tanh's slope is quicker to compute again than to store and fetch.
template <int order, class V, class T>
TPPINN_INLINE void on_line(const Activate<T>& work, Index row, Index column, int before) {
  const auto n = work.extent.lanes;
  const Jet<V, T> values{work.value.row(row) + column, n};
  const Jet<V, T> slopes{work.slope.row(row) + column, n};
  Series<V, order> z{};
  Series<V, order> y{};
  Series<V, order> s{};
  z.load(Jet<V, T>{work.input.row(row) + column, n}, before);
  y.set(0, values[0]);
  if (work.activation == Activation::Tanh) {
    s.set(0, V(1) - (y[0] * y[0]));
    TPPINN_UNROLLED (k, order) grow<V>(Activation::Tanh, Line<order>(), k + 1, z, y, s);
  } else {
    s.set(0, slopes[0]);
    TPPINN_UNROLLED (k, order) grow<V>(work.activation, Line<order>(), k + 1, z, y, s);
    s.store_line(slopes, before);
  }
  y.store_line(values, before);
}

// Line 0 is the value alone, and comes first. Each other line adds its part to that channel.
template <int order, class V, class T>
TPPINN_INLINE void on_line(const PullBack<T>& work, Index row, Index column, int before) {
  const auto n = work.extent.lanes;
  const Jet<V, T> adjoints{work.adjoint.row(row) + column, n};
  Series<V, order> s{};
  if (work.activation == Activation::Tanh) {
    Series<V, order> y{};
    y.load(Jet<V, T>{work.value.row(row) + column, n}, before);
    TPPINN_UNROLLED (k, order + 1)
      s.set(k, V(k == 0 ? 1 : 0) - sum(Line<order>(), JetRules::Square, k, y, y));
  } else {
    s.load(Jet<V, T>{work.slope.row(row) + column, n}, before);
  }
  Series<V, order> adjoint{};
  adjoint.load(adjoints, before);
  const V so_far = order == 0 ? V(0) : adjoint[0];
  if (order > 0) adjoint.set(0, V(0));
  TPPINN_UNROLLED (k, order + 1)
    adjoint.set(k, sum(Line<order>(), JetRules::Adjoint, k, adjoint, s));
  adjoints.set(0, so_far + adjoint[0]);
  adjoint.store_line(adjoints, before);
}

/// Calls `on_line` for a pack's lanes, with the order as a constant.
template <class V, int most = JetRules::longest_line, class Work>
TPPINN_INLINE void on_line_of(int order, const Work& work, Index row, Index column, int before) {
  if (order == most) {
    for (Index lane = column; lane < column + V::size; lane += V::Narrow::size)
      on_line<most, typename V::Narrow>(work, row, lane, before);
  } else if constexpr (most > 0) {
    on_line_of<V, most - 1>(order, work, row, column, before);
  }
}

template <class V, class Work>
TPPINN_INLINE void on_each_line(const Work& work, Index row, Index column) {
  for (int axis = 0, before = 0; axis < coordinate_count; before += work.rules.lines[axis++]) {
    if (work.rules.lines[axis] > 0)
      on_line_of<V>(work.rules.lines[axis], work, row, column, before);
  }
}

template <class Work>
TPPINN_INLINE bool goes_by_lines(const Work& work) {
  return work.rules.lines[0] >= 0 && work.activation != Activation::Swish;
}

template <class V, class T>
TPPINN_INLINE void activate(const Activate<T>& work, Index row, Index column) {
  const JetRules& rules = work.rules;
  const Jet<V, T> z{work.input.row(row) + column, work.extent.lanes};
  Jet<V, T> y{work.value.row(row) + column, work.extent.lanes};
  Jet<V, T> s{work.slope.row(row) + column, work.extent.lanes};
  V value(0);
  V slope(0);
  value_and_slope(work.activation, z[0], value, slope);
  y.set(0, value);
  if (!goes_by_lines(work) || work.activation != Activation::Tanh) s.set(0, slope);
  if (goes_by_lines(work)) return on_each_line<V>(work, row, column);

  for (int k = 1; k < rules.channels; ++k) grow<V>(work.activation, rules, k, z, y, s);
  if (work.activation != Activation::Swish) return;
  // So far y is the sigmoid. Going down, each channel is overwritten after its last use.
  for (int k = rules.channels - 1; k >= 0; --k) {
    s.set(k, y[k] + sum(rules, JetRules::Product, k, z, s));
    y.set(k, sum(rules, JetRules::Product, k, z, y));
  }
}

template <template <class> class Pack, class T>
TPPINN_INLINE void run(const Activate<T>& k, Index row, Index lane) {
  using V = Pack<T>;
  const Index n = k.extent.lanes;
  for (int site = 0; site < k.rules.sites; ++site) {
    const Index column = (n * site * k.rules.channels) + lane;
    if (row < k.input.rows) {
      activate<V>(k, row, column);
    } else {
      const Jet<V, T> one{k.value.row(row) + column, n};
      for (int c = 0; c < k.rules.channels; ++c) one.set(c, V(c == 0 ? 1 : 0));
    }
  }
}

template <template <class> class Pack, class T>
TPPINN_INLINE void run(const PullBack<T>& k, Index row, Index lane) {
  using V = Pack<T>;
  const Index n = k.extent.lanes;
  for (int site = 0; site < k.rules.sites; ++site) {
    const Index column = (n * site * k.rules.channels) + lane;
    if (goes_by_lines(k)) {
      on_line_of<V, 0>(0, k, row, column, 0);
      on_each_line<V>(k, row, column);
      continue;
    }
    const Jet<V, T> adjoint{k.adjoint.row(row) + column, n};
    const Jet<V, T> slope{k.slope.row(row) + column, n};
    // Channel j reads only channels from j on, so going up can work in place.
    for (int j = 0; j < k.rules.channels; ++j) {
      adjoint.set(j, sum(k.rules, JetRules::Adjoint, j, adjoint, slope));
    }
  }
}
