// Kernels that carry Taylor jets through a layer. See all.inl for how this file is included.
//
// A jet holds the Taylor coefficients z_k of one neuron, for each multi-index k of a downward
// closed set. With y = f(z) and s = f'(z), the chain rule y' = s z' along an axis d gives
//
//     y_k = sum_j (j_d / k_d) z_j s_(k-j),
//
// which needs s only below k. Each activation's slope follows from its value (1 - y^2 for tanh;
// s' = -y z' for sin and cos), so the two series grow together. A change dz moves y by the series
// product s dz, so the backward pass is that product transposed, whatever f is.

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

template <class V, class T>
TPPINN_INLINE void activate(Activation activation, const JetRules& rules, const Jet<V, T>& z,
                            const Jet<V, T>& y, const Jet<V, T>& s) {
  const V zero(T{0});
  const V half(T{0.5});
  const V one(T{1});
  const bool is_wave = activation == Activation::Sin || activation == Activation::Cos;
  V value = zero;
  V slope = zero;
  if (activation == Activation::Tanh) {
    value = z[0].tanh();
    slope = one - (value * value);
  } else if (activation == Activation::Sin) {
    z[0].sincos(value, slope);
  } else if (activation == Activation::Cos) {
    z[0].sincos(slope, value);
    slope = zero - slope;
  } else {
    value = half + (half * (half * z[0]).tanh());
    slope = value - (value * value);
  }
  y.set(0, value);
  s.set(0, slope);

  for (int k = 1; k < rules.channels; ++k) {
    value = sum(rules, JetRules::Chain, k, z, s);
    y.set(k, value);
    const V linear_part = is_wave || activation == Activation::Tanh ? zero : value;
    s.set(k, linear_part -
                 sum(rules, is_wave ? JetRules::Chain : JetRules::Square, k, is_wave ? z : y, y));
  }

  if (activation != Activation::Swish) return;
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
    const Jet<V, T> y{k.value.row(row) + column, n};
    if (row < k.input.rows) {
      activate<V, T>(k.activation, k.rules, {k.input.row(row) + column, n}, y,
                     {k.slope.row(row) + column, n});
    } else {
      for (int c = 0; c < k.rules.channels; ++c) y.set(c, V(c == 0 ? T{1} : T{0}));
    }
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
TPPINN_INLINE void run(const PullBack<T>& k, Index row, Index lane) {
  const Index n = k.extent.lanes;
  for (int site = 0; site < k.rules.sites; ++site) {
    const Index column = (n * site * k.rules.channels) + lane;
    const Jet<Pack<T>, T> adjoint{k.adjoint.row(row) + column, n};
    const Jet<Pack<T>, T> slope{k.slope.row(row) + column, n};
    // Channel j reads only channels from j on, so going up can work in place.
    for (int j = 0; j < k.rules.channels; ++j) {
      adjoint.set(j, sum(k.rules, JetRules::Adjoint, j, adjoint, slope));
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
