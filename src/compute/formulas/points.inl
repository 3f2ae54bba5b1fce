// Kernels that make points, run tapes on them and move data: scalar loops over `Pack::size` lanes.
// See all.inl for how this file is included.

template <template <class> class Pack, class T>
TPPINN_INLINE void run(const DrawPoints& k, Index /*row*/, Index lane) {
  const Permutation shuffles[] = {{derive_key(k.key, 3), static_cast<std::uint64_t>(k.count)},
                                  {derive_key(k.key, 6), static_cast<std::uint64_t>(k.count)},
                                  {derive_key(k.key, 4), static_cast<std::uint64_t>(k.count)}};
  const int jitter_streams[coordinate_count] = {0, 1, 5, 2};
  const Index cell_count = k.cells[0] * k.cells[1] * k.cells[2] * k.cells[3];
  for (Index p = lane; p < lane + Pack<T>::size; ++p) {
    const std::uint64_t n = k.first + (p < k.valid ? p : 0);
    double unit[coordinate_count] = {};
    for (int axis = 0; axis < coordinate_count; ++axis) {
      if (axis > 0 && k.box[axis].length() == 0) continue;
      const std::uint64_t stratum = axis == 0 ? n : shuffles[axis - 1](n);
      const double jitter = uniform(derive_key(k.key, jitter_streams[axis]), n);
      unit[axis] = (static_cast<double>(stratum) + jitter) / static_cast<double>(k.count);
    }

    // The first coordinate picks the cell, and what is left of it is the place within.
    Index cell = 0;
    double spacing = 1;  // of the points here, over their mean spacing
    if (k.cumulative != nullptr) {
      for (Index span = cell_count; span > 1; span -= span / 2) {
        if (k.cumulative[cell + (span / 2)] <= unit[0]) cell += span / 2;
      }
      const double share = k.cumulative[cell + 1] - k.cumulative[cell];
      unit[0] = (unit[0] - k.cumulative[cell]) / share;
      spacing = 1 / (share * static_cast<double>(cell_count));
    } else if (cell_count > 1) {
      unit[0] *= static_cast<double>(cell_count);
      cell = static_cast<Index>(unit[0]);
      unit[0] -= static_cast<double>(cell);
    }
    for (int axis = 0; axis < coordinate_count; ++axis) {
      if (cell_count > 1) {
        unit[axis] = (unit[axis] + static_cast<double>(cell % k.cells[axis])) /
                     static_cast<double>(k.cells[axis]);
        cell /= k.cells[axis];
      }
      const Interval& side = k.box[axis];
      if (const double u = unit[axis]; k.crowds_faces && side.length() > 0) {
        unit[axis] = u * u * (3 - (2 * u));
        spacing *= 6 * u * (1 - u);
      }
      k.points.row(axis)[p] = side.lower + (unit[axis] * side.length());
    }
    k.points.row(PointWeight)[p] = p < k.valid ? k.weight * spacing : 0;
  }
  // Each member of a family has to meet the tolerance, and those at the ends of a range have
  // neighbours on one side only. So they get more points, with no less weight, and each end itself
  // gets a tenth of them.
  for (Index row = PointData; row < k.points.rows; ++row) {
    const Interval& range = k.ranges[row - PointData];
    const std::uint64_t key = derive_key(k.key, row + 2);
    const Permutation shuffle{derive_key(key, 0), static_cast<std::uint64_t>(k.count)};
    for (Index p = lane; p < lane + Pack<T>::size; ++p) {
      const std::uint64_t n = k.first + (p < k.valid ? p : 0);
      const double even =
          (static_cast<double>(shuffle(n)) + uniform(key, n)) / static_cast<double>(k.count);
      const double unit = ::fmin(::fmax((even - 0.1) / 0.8, 0.0), 1.0);
      k.points.row(row)[p] = range.lower + (unit * unit * (3 - (2 * unit)) * range.length());
    }
  }
}

template <template <class> class Pack, class T>
TPPINN_INLINE void run(const LoadPoints& k, Index row, Index lane) {
  const double* stored = k.stored.row(row) + k.first;
  const double padding = row == PointWeight ? 0 : stored[0];
  for (Index p = lane; p < lane + Pack<T>::size; ++p) {
    k.points.row(row)[p] = p < k.valid ? stored[p] : padding;
  }
}

template <int lanes, class From, class To>
TPPINN_INLINE void convert(const From* __restrict__ from, To* __restrict__ to) {
  for (int p = 0; p < lanes; ++p) to[p] = static_cast<To>(from[p]);
}

// Tapes run in float64 at either precision: float32 could not tell t = 1500.0001 from 1500.
template <template <class> class Pack, class T>
TPPINN_INLINE void run(const RunTape<T>& k, Index /*row*/, Index lane) {
  constexpr int lanes = Pack<T>::size;
  const Index n = k.extent.lanes;
  Index next = 0;
  for (Index r = 0; r < k.points.rows; ++r) {
    convert<lanes>(k.points.row(r) + lane, k.registers.row(next++) + lane);
  }
  for (Index r = 0; r < k.input.rows; ++r) {
    for (int c = 0; c < k.channels; ++c) {
      convert<lanes>(k.input.row(r) + (c * n) + lane, k.registers.row(next++) + lane);
    }
  }
  expr::execute(k.program, k.length, k.registers.data + lane, k.registers.stride, lanes);
  for (Index r = 0; r < k.values.rows; ++r) {
    convert<lanes>(k.registers.row(next++) + lane, k.values.row(r) + lane);
  }
  for (Index r = 0; r < k.output.rows; ++r) {
    for (int c = 0; c < k.channels; ++c) {
      convert<lanes>(k.registers.row(next++) + lane, k.output.row(r) + (c * n) + lane);
    }
  }
}

template <template <class> class Pack, class T>
TPPINN_INLINE void run(const PackTriangle& k, Index row, Index lane) {
  double* packed = k.packed + (row * (row + 1) / 2);
  const Index end = lane + Pack<T>::size <= row ? lane + Pack<T>::size : row + 1;
  for (Index column = lane; column < end; ++column) {
    if (k.unpack) {
      k.square.row(row)[column] = packed[column];
    } else {
      packed[column] = k.square.row(row)[column];
    }
  }
}
