// Cholesky's steps on blocks of `granule` rows. They are a few percent of the work; the rest is
// `add_products`.

class SimdBlockSolver : public BlockSolver {
 public:
  [[nodiscard]] Index block_size(Index /*order*/) const override { return granule; }

  void factor(Matrix<double> block) const override {
    Square columns;
    load_negated_transpose(block, columns);
    for (Index c = 0; c < granule; ++c) {
      eliminate(columns, c, [&](Index k) HWY_ATTR { return columns[k][c]; });
      const double pivot = columns[c][c];
      scale(columns[c], pivot > 0 ? 1 / std::sqrt(pivot) : std::nan(""));
    }
    store_transpose(columns, block);
  }

  void divide(Matrix<double> block, Matrix<double> diagonal) const override {
    Square columns;
    load_negated_transpose(block, columns);
    for (Index c = 0; c < granule; ++c) {
      eliminate(columns, c, [&](Index k) HWY_ATTR { return diagonal.row(c)[k]; });
      scale(columns[c], 1 / diagonal.row(c)[c]);
    }
    store_transpose(columns, block);
  }

  void substitute_forward(Matrix<double> rows, double* x) const override {
    const Index first = rows.columns - granule;
    double known[granule] = {};
    if (first > 0) {
      add_products<double>({x, 1, first, first}, rows.slice_columns(0, first),
                           {known, 1, granule, granule});
    }
    for (Index r = 0; r < granule; ++r) {
      for (Index k = first; k < first + r; ++k) known[r] += rows.row(r)[k] * x[k];
      x[first + r] = (x[first + r] - known[r]) / rows.row(r)[first + r];
    }
  }

  void substitute_backward(Matrix<double> rows, double* x) const override {
    for (Index r = granule - 1; r >= 0; --r) {
      const Index last = rows.columns - granule + r;
      const double* HWY_RESTRICT row = rows.row(r);
      const double solved = x[last] /= row[last];
      for (Index k = 0; k < last; ++k) x[k] -= solved * row[k];
    }
  }

 private:
  using Square = double[granule][granule];
  using V = Pack<double>;

  static void load_negated_transpose(Matrix<double> block, Square& columns) {
    for (Index r = 0; r < granule; ++r) {
      for (Index c = 0; c < granule; ++c) columns[c][r] = -block.row(r)[c];
    }
  }

  static void store_transpose(const Square& columns, Matrix<double> block) {
    for (Index r = 0; r < granule; ++r) {
      for (Index c = 0; c < granule; ++c) block.row(r)[c] = columns[c][r];
    }
  }

  /// Takes from column c each earlier column k, times `multiplier(k)`.
  template <class Multiplier>
  static HWY_INLINE void eliminate(Square& columns, Index c, const Multiplier& multiplier) {
    for (Index r = 0; r < granule; r += V::size) {
      V rest = V::load(&columns[c][r]);
      for (Index k = 0; k < c; ++k) rest = rest - (V(multiplier(k)) * V::load(&columns[k][r]));
      rest.store(&columns[c][r]);
    }
  }

  static HWY_INLINE void scale(double* column, double factor) {
    for (Index r = 0; r < granule; ++r) column[r] *= factor;
  }
};
