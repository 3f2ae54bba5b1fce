// Kernels on batches of Chebyshev patches. See all.inl for how this file is included.

template <template <class> class Pack, class T>
TPPINN_INLINE void run(const Transposition<T>& k, Index row, Index lane) {
  T* lanes = k.lanes.row(row);
  const Index end = lane + Pack<T>::size;
  const Index last = end < k.valid ? end : k.valid;
  const auto element = [&](Index n) -> T& {
    return k.rows.row(k.members != nullptr ? k.members[n] : n)[row];
  };
  Index n = lane;
  if (k.way == Transposition<T>::Gather) {
    for (; n < last; ++n) lanes[n] = element(n);
    for (; n < end; ++n) lanes[n] = 0;
  } else if (k.way == Transposition<T>::Store) {
    for (; n < last; ++n) element(n) = lanes[n];
  } else {
    for (; n < last; ++n) element(n) += lanes[n];
  }
}

template <template <class> class Pack, class T>
TPPINN_INLINE void run(const SparseProduct<T>& k, Index row, Index lane) {
  using V = Pack<T>;
  V total(T{0});
  for (const SparseEntry* entry = k.entries + k.starts[row]; entry != k.entries + k.starts[row + 1];
       ++entry) {
    const V factor = V(static_cast<T>(entry->value)) * V::load(k.factors.row(entry->factor) + lane);
    total = total + (factor * V::load(k.input.row(entry->column) + lane));
  }
  total.store(k.output.row(row) + lane);
}

template <template <class> class Pack, class T>
TPPINN_INLINE void run(const WeighForms<T>& k, Index patch, Index lane) {
  using V = Pack<T>;
  const Index equations = k.patch_weights.columns;
  const Index variables = k.forms.rows - equations;
  const Index column = (patch * k.extent.lanes) + lane;
  const auto form = [&](Index n) { return k.forms.row(n) + column; };
  const auto slope = [&](Index e, Index j) { return k.slopes.row((e * variables) + j) + column; };

  for (Index e = 0; e < equations; ++e) {
    const bool is_given = k.residuals.data != nullptr;
    V residual = V::load(is_given ? k.residuals.row(e) + column : form(e));
    for (Index j = 0; j < variables && !is_given; ++j) {
      residual = residual + (V::load(slope(e, j)) * V::load(form(equations + j)));
    }
    (V(k.patch_weights.row(patch)[e]) * V::load(k.point_weights + lane) * residual).store(form(e));
  }
  for (Index j = 0; j < variables; ++j) {
    V adjoint(T{0});
    for (Index e = 0; e < equations; ++e) {
      adjoint = adjoint + (V::load(slope(e, j)) * V::load(form(e)));
    }
    adjoint.store(form(equations + j));
  }
}

/// Derivative `order` of each polynomial up to `highest`, by differentiating their recurrence:
/// `T_(n+1)^(d) = 2 s T_n^(d) + 2 d s' T_n^(d-1) - T_(n-1)^(d)`.
template <class V>
TPPINN_INLINE void tabulate(const double* places, Interval side, int highest, int order, V* table) {
  table[0] = V(order == 0 ? 1 : 0);
  if (highest == 0) return;
  const double rate = 2 / side.length();
  const V s = ((V::load(places) - V(side.lower)) * V(rate)) - V(1);
  for (int d = 0; d <= order; ++d) {
    V lower = d == 0 ? V(0) : table[1];
    table[0] = V(d == 0 ? 1 : 0);
    table[1] = d == 0 ? s : V(d == 1 ? rate : 0);
    for (int n = 1; n < highest; ++n) {
      const V next = ((s + s) * table[n]) + (V(2 * d * rate) * lower) - table[n - 1];
      if (d > 0) lower = table[n + 1];
      table[n + 1] = next;
    }
  }
}

template <template <class> class Pack, class T>
TPPINN_INLINE void run(const SumSeries& k, Index row, Index first) {
  using V = typename Pack<double>::Narrow;
  const SeriesDerivative& wanted = k.derivatives[row];
  for (Index lane = first; lane < first + Pack<T>::size; lane += V::size) {
    const Index patch = k.patches[lane / granule];
    V tables[coordinate_count][SumSeries::highest_degree + 1];
    for (int axis = 0; axis < coordinate_count; ++axis) {
      tabulate(k.points.row(axis) + lane, k.boxes[(patch * coordinate_count) + axis],
               k.highest[axis], wanted.order[axis], tables[axis]);
    }
    const double* coefficient = k.coefficients.row(patch) + wanted.offset;
    V total(0);
    for (const SeriesRun* next = k.runs; next != k.runs + k.run_count; ++next) {
      V sum(0);
      for (int n = 0; n < next->length; ++n) sum = sum + (V(*coefficient++) * tables[0][n]);
      for (int axis = 1; axis < coordinate_count; ++axis)
        sum = sum * tables[axis][next->degree[axis]];
      total = total + sum;
    }
    (V(wanted.amplitude) * total).store(k.values.row(row) + lane);
  }
}
