// The element-wise work of a training step, as plain descriptions that any device can run. What
// each one computes is written once, in src/compute/formulas.
//
// Points lie along the rows of every matrix, so that neighbouring SIMD lanes or GPU threads take
// neighbouring points whatever the network's widths. A *jet matrix* has a row per neuron; with n
// points in the tile, channel c of point p is in column `c * n + p`.
#pragma once

#include <cstdint>
#include <variant>

#include "tppinn/expr/op.hpp"

// NOLINTBEGIN(bugprone-macro-parentheses): `index` is declared here
#ifdef __CUDACC__  // which unrolls short loops by itself
#define TPPINN_UNROLLED(index, count) for (int index = 0; index < (count); ++index)
#else
#define TPPINN_UNROLLED(index, count) \
  _Pragma("GCC unroll 8") for (int index = 0; index < (count); ++index)
#endif
// NOLINTEND(bugprone-macro-parentheses)

namespace tppinn::compute {

using Index = std::int64_t;

/// A tile's number of points is a multiple of this, so that no kernel has a remainder loop.
inline constexpr Index granule = 32;

constexpr Index ceil_div(Index n, Index divisor) { return (n + divisor - 1) / divisor; }
constexpr Index round_up(Index n, Index multiple) { return ceil_div(n, multiple) * multiple; }

/// A row-major view of memory on the device.
template <class T>
struct Matrix {
  T* data = nullptr;
  Index rows = 0;
  Index columns = 0;
  Index stride = 0;

  [[nodiscard]] TPPINN_INLINE T* row(Index r) const { return data + (r * stride); }
  [[nodiscard]] Matrix slice_rows(Index first, Index count) const {
    return {row(first), count, columns, stride};
  }
  [[nodiscard]] Matrix slice_columns(Index first, Index count) const {
    return {data + first, rows, count, stride};
  }
};

/// A kernel runs once for each row and lane.
struct Extent {
  Index rows;
  Index lanes;
};

/// The rows of a matrix of points. A block's data, if it has any, follow.
enum PointRow : std::uint8_t { PointX, PointY, PointZ, PointT, PointWeight, PointData };
inline constexpr int coordinate_count = PointWeight;
/// The most constants that one network takes as inputs.
inline constexpr int most_ranges = 4;

struct Interval {
  double lower = 0;
  double upper = 0;

  [[nodiscard]] TPPINN_INLINE double length() const { return upper - lower; }
  [[nodiscard]] double middle() const { return (lower + upper) / 2; }
};

/// Points `first` onwards of a keyed Latin hypercube of `count` points; lanes from `valid` on get
/// weight zero. With `cumulative`, the box is a grid of cells that are drawn with those odds, and
/// the weights undo the bias.
struct DrawPoints {
  Extent extent;
  Matrix<double> points;
  Index first, valid, count;
  std::uint64_t key;
  Interval box[coordinate_count];
  double weight;
  bool crowds_faces;  ///< denser towards the faces, as Chebyshev's nodes are
  Index cells[coordinate_count];
  const double* cumulative;      ///< [cells + 1], from 0 to 1, x fastest; null where all are alike
  Interval ranges[most_ranges];  ///< of the rows of data that `points` has, which are drawn too
};

/// Columns `first` onwards of stored points; lanes from `valid` on get weight zero.
struct LoadPoints {
  Extent extent;
  Matrix<double> points, stored;
  Index first, valid;
};

/// Runs a tape whose inputs are the rows of `points`, then each channel of each row of `input`,
/// and whose outputs are the rows of `values`, then each channel of each row of `output`.
template <class T>
struct RunTape {
  Extent extent;
  const expr::Instruction* program;
  int length;
  Matrix<double> registers, points;
  Matrix<T> input, values, output;
  int channels;
};

/// Each wave fills two rows of `output`, with the real and imaginary parts of
/// `factor * exp(i * k . coordinates)`. Its row of `waves` is k, and then each channel's factor.
template <class T>
struct PlaneWaves {
  Extent extent;
  Matrix<double> waves, points;
  Matrix<T> output;
  int channels;
};

enum class Activation : std::uint8_t { Tanh, Sin, Cos, Sigmoid, Swish };

/// One term, `factor * a[left] * b[right]`, of a sum over the channels of two jets a and b.
struct JetTerm {
  std::int32_t left, right;
  double factor;
};

/// The sums that jet arithmetic is made of, for each channel k.
struct JetRules {
  enum Sum : std::uint8_t {
    Product,  ///< (a b)_k
    Square,   ///< (a a)_k, in half the terms
    Chain,    ///< f(a)_k, given b = f'(a) in the lower channels
    Adjoint,  ///< the transpose of multiplying by b, applied to a
    sum_count
  };
  const JetTerm* terms;
  const std::int32_t* starts;  ///< sum s of channel k starts at `starts[k * sum_count + s]`
  int channels;                ///< at each site
  int sites;
  /// A jet with no mixed derivative is the value and then a series along each axis. These are their
  /// orders, as the channels have them, if none is above `longest_line`; or else all -1.
  int lines[coordinate_count];
  static constexpr int longest_line = 6;
};

/// `value = f(input)` and `slope = f'(input)`, as jets. `value` has one more row, which becomes
/// the jet of the constant 1: it carries the next layer's biases. Only `PullBack` can read `slope`.
template <class T>
struct Activate {
  Extent extent;
  Activation activation;
  JetRules rules;
  Matrix<T> input, value, slope;
};

/// A product of Chebyshev polynomials, from earlier ones: `input * parent`, or, where there is a
/// grandparent, `2 * input * parent - grandparent`. What is missing is -1.
struct Recurrence {
  std::int32_t input, parent, grandparent;
};

/// Writes each row of `value` in turn, as jets.
template <class T>
struct Polynomials {
  Extent extent;
  JetRules rules;
  const Recurrence* recurrences;
  Matrix<T> input, value;
};

/// Turns the adjoint of an activation's value into that of its input, in place.
template <class T>
struct PullBack {
  Extent extent;
  Activation activation;
  JetRules rules;
  Matrix<T> adjoint, value, slope;
};

/// `adjoint[o] = sum_e a_e * seeds[e * outputs + o]`, where `a_e` is the residual of equation e,
/// combined over the rows of `residuals` by `stencil`.
template <class T>
struct CombineSeeds {
  Extent extent;
  Matrix<T> adjoint, seeds, residuals;
  T stencil[3];
  int equations, channels;
};

/// One layer's part of the transposed Jacobian: a row per weight and a column per point.
template <class T>
struct JacobianRows {
  Extent extent;
  Matrix<T> jacobian, adjoint, input;
  int channels;
};

/// Copies the lower triangle of `square` to `packed`, or back.
struct PackTriangle {
  Extent extent;
  Matrix<double> square;
  double* packed;
  bool unpack;
};

/// Lane n of `lanes` is row `members[n]` of `rows`, or row n if there are no members. Lanes from
/// `valid` on have no row, and are gathered as zeros.
template <class T>
struct Transposition {
  enum Way : std::uint8_t { Gather, Store, Add };
  Extent extent;
  Way way;
  Matrix<T> lanes, rows;
  const Index* members;
  Index valid;
};

/// An entry of a sparse matrix. In each lane it is `value` times that lane of a row of factors.
struct SparseEntry {
  std::int32_t column, factor;
  double value;
};

/// Multiplies each lane of `input` by that lane's own matrix, all of one pattern of rows.
template <class T>
struct SparseProduct {
  Extent extent;
  const SparseEntry* entries;
  const std::int32_t* starts;  ///< of each row's entries, and of their end
  Matrix<T> factors, input, output;
};

/// The point-wise part of J'r or J'Jv on a batch of patches, which are the kernel's rows. `forms`
/// has a row for each equation e and then for each variable j, with one patch's points after
/// another's. It becomes their adjoints: `y_e = weight * r_e`, and `sum_e slope_ej * y_e`. With no
/// `residuals`, r is the linearised `form_e + sum_j slope_ej * form_j`.
template <class T>
struct WeighForms {
  Extent extent;
  Matrix<T> forms, residuals, slopes;
  Matrix<T> patch_weights;  ///< [patches, equations]
  const T* point_weights;
};

/// The terms of a series that differ only in their degree along the first axis, from 0 up.
struct SeriesRun {
  std::int32_t length;
  std::int32_t degree[coordinate_count];
};

/// A derivative of one of a patch's series, whose coefficients start at `offset`.
struct SeriesDerivative {
  std::int32_t offset;
  std::int32_t order[coordinate_count];
  double amplitude;
};

/// Sums Chebyshev series, a derivative for each row, at points of which each granule lies in one
/// patch.
struct SumSeries {
  static constexpr int highest_degree = 34;  ///< two above a config's, for the error field
  Extent extent;
  Matrix<double> points, values;
  const Index* patches;  ///< by granule
  Matrix<double> coefficients;
  const Interval* boxes;  ///< [patches, coordinates]
  const SeriesRun* runs;
  int run_count;
  int highest[coordinate_count];
  const SeriesDerivative* derivatives;
};

template <class T>
using Kernel =
    std::variant<DrawPoints, LoadPoints, RunTape<T>, PlaneWaves<T>, Activate<T>, Polynomials<T>,
                 PullBack<T>, CombineSeeds<T>, JacobianRows<T>, PackTriangle, Transposition<T>,
                 SparseProduct<T>, WeighForms<T>, SumSeries>;

}  // namespace tppinn::compute
