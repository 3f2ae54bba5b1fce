// Kernels on Taylor jets, but for the activations'. See all.inl for how this file is included.
//
// A jet holds the Taylor coefficients z_k of one neuron, for each multi-index k of a downward
// closed set.

/// One neuron's channels at the lanes being worked on.
template <class V, class T>
struct Jet {
  T* data;
  Index stride;

  TPPINN_INLINE V operator[](int channel) const { return V::load(data + (channel * stride)); }
  TPPINN_INLINE void set(int channel, const V& value) const {
    value.store(data + (channel * stride));
  }
};

template <class V, class T>
TPPINN_INLINE V sum(const JetRules& rules, JetRules::Sum which, int channel, const Jet<V, T>& a,
                    const Jet<V, T>& b) {
  const std::int32_t* start = rules.starts + (Index{channel} * JetRules::sum_count) + which;
  V total(T{0});
  for (const JetTerm* term = rules.terms + start[0]; term != rules.terms + start[1]; ++term) {
    const bool has_factors = which == JetRules::Square || which == JetRules::Chain;
    const V left = has_factors ? V(static_cast<T>(term->factor)) * a[term->left] : a[term->left];
    total = total + (left * b[term->right]);
  }
  return total;
}

template <template <class> class Pack, class T>
TPPINN_INLINE void run(const PlaneWaves<T>& k, Index row, Index lane) {
  using V = Pack<T>;
  constexpr double turn = 6.283185307179586;
  const double* wave = k.waves.row(row);
  // Whole turns are taken off in float64: late in a long run, they would use up float32's digits.
  T phases[V::size];
  for (int p = 0; p < V::size; ++p) {
    double phase = 0;
    TPPINN_UNROLLED (axis, coordinate_count) phase += wave[axis] * k.points.row(axis)[lane + p];
    phases[p] = static_cast<T>(phase - (turn * ::rint(phase * (1 / turn))));
  }
  V sine, cosine;
  V::load(phases).sincos(sine, cosine);
  const Jet<V, T> real{k.output.row(2 * row) + lane, k.extent.lanes};
  const Jet<V, T> imaginary{k.output.row((2 * row) + 1) + lane, k.extent.lanes};
  const double* factor = wave + coordinate_count;
  for (int c = 0; c < k.channels; ++c, factor += 2) {
    const V a(static_cast<T>(factor[0])), b(static_cast<T>(factor[1]));
    real.set(c, (a * cosine) - (b * sine));
    imaginary.set(c, (a * sine) + (b * cosine));
  }
}

template <template <class> class Pack, class T>
TPPINN_INLINE void run(const Polynomials<T>& k, Index site, Index lane) {
  using V = Pack<T>;
  const Index n = k.extent.lanes;
  const Index column = (n * site * k.rules.channels) + lane;
  for (Index row = 0; row < k.value.rows; ++row) {
    const Recurrence from = k.recurrences[row];
    const Jet<V, T> input{k.input.row(from.input) + column, n};
    const Jet<V, T> result{k.value.row(row) + column, n};
    for (int c = 0; c < k.rules.channels; ++c) {
      V value = from.parent < 0 ? input[c]
                                : sum<V, T>(k.rules, JetRules::Product, c, input,
                                            {k.value.row(from.parent) + column, n});
      if (from.grandparent >= 0) {
        value = value + value - V::load(k.value.row(from.grandparent) + column + (c * n));
      }
      result.set(c, value);
    }
  }
}

template <template <class> class Pack, class T>
TPPINN_INLINE void run(const CombineSeeds<T>& k, Index row, Index lane) {
  using V = Pack<T>;
  const Index n = k.extent.lanes;
  const Jet<V, T> adjoint{k.adjoint.row(row) + lane, n};
  for (int e = 0; e < k.equations; ++e) {
    V residual(T{0});
    for (Index r = 0; r < k.residuals.rows; ++r) {
      residual = residual + (V(k.stencil[r]) * V::load(k.residuals.row(r) + (e * n) + lane));
    }
    const Jet<V, T> seed{k.seeds.row((e * k.adjoint.rows) + row) + lane, n};
    for (int c = 0; c < k.channels; ++c) {
      adjoint.set(c, e == 0 ? residual * seed[c] : adjoint[c] + (residual * seed[c]));
    }
  }
}

template <template <class> class Pack, class T>
TPPINN_INLINE void run(const JacobianRows<T>& k, Index row, Index lane) {
  using V = Pack<T>;
  const Index n = k.extent.lanes;
  const Jet<V, T> adjoint{k.adjoint.row(row) + lane, n};
  for (Index i = 0; i < k.input.rows; ++i) {
    const Jet<V, T> input{k.input.row(i) + lane, n};
    V total = adjoint[0] * input[0];
    for (int c = 1; c < k.channels; ++c) total = total + (adjoint[c] * input[c]);
    total.store(k.jacobian.row((row * k.input.rows) + i) + lane);
  }
}
