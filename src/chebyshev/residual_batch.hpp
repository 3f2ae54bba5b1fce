// One kind of residual, over all of this rank's patches that have it.
//
// Coefficients go to forms (`SeriesMap`), forms to their values at the points (`Summation`),
// and those to residuals (a tape). The Jacobian is the first two steps and a slope at each point.
#pragma once

#include "chebyshev/splitting.hpp"
#include "chebyshev/summation.hpp"
#include "tppinn/chebyshev/least_squares.hpp"
#include "tppinn/compute/program.hpp"

namespace tppinn::chebyshev {

/// Each call does this batch's part of the one of the same name in `LeastSquares`.
class ResidualBatch {
 public:
  ResidualBatch(const Mesh& mesh, const Residuals& residuals);

  [[nodiscard]] loss::Term term() const { return term_; }
  [[nodiscard]] bool is_linear() const { return splitting_.is_linear; }

  /// Adds to J'r, and to each patch's r'r.
  void linearize(const Tensor& coefficients, const Tensor& projection, const Tensor& squares);
  void add_normal_product(const Tensor& vector, const Tensor& result);
  void add_to_data(const Sampler& change) { data_ = data_.add(sample(change)); }

  [[nodiscard]] Tensor signatures() const;
  void add_mean_block(const std::vector<Index>& patches, const Tensor& block) const;
  void prepare_blocks() const;
  void add_blocks(Range patches, const Tensor& blocks) const;

 private:
  [[nodiscard]] Index count() const { return std::ssize(members_); }
  [[nodiscard]] Index equations() const { return std::ssize(scales_); }
  [[nodiscard]] Index forms() const { return std::ssize(splitting_.forms); }
  [[nodiscard]] Index variables() const { return forms() - equations(); }
  [[nodiscard]] Index times() const { return rule_.times.numel(); }
  [[nodiscard]] Index places() const { return rule_.places.size(1); }

  /// [equations, times, members, places], on the device.
  [[nodiscard]] Tensor sample(const Sampler& data) const;
  template <class T>
  void for_each_tile(const std::function<void(int, Range)>& work) const;
  /// The forms' values, [forms, times * the tile's patches * places].
  template <class T>
  Matrix<T> sum_forms(int worker, Range tile, const Tensor& coefficients) const;
  /// The residuals, and then the slopes, from those values.
  Matrix<double> run_tape(int worker, Range tile, Matrix<double> values) const;
  /// Adds J' of the weighted residuals to `result`; with none, of those that `values` linearise. At
  /// each next time, the slopes are `slope_stride` columns further on.
  template <class T>
  void pull_back(int worker, Range tile, Matrix<T> values, Matrix<T> residuals, Matrix<T> slopes,
                 Index slope_stride, const Tensor& result) const;
  /// Over each patch's points: [..., times * patches * places] to [..., patches].
  [[nodiscard]] Tensor mean(const Tensor& values) const;
  /// [members, equations, 1 + variables, 1 + variables]: the means of the products of 1 and the
  /// slopes, over a patch's points.
  [[nodiscard]] const Tensor& moments() const;

  const Mesh* mesh_;
  loss::Term term_;
  std::vector<Index> members_;
  Terms terms_;  // of a form
  Quadrature rule_;
  Tensor sizes_;                // [members, equations]: what a residual is divided by, on the host
  std::vector<double> scales_;  // by equation: about the inverse of those
  Splitting splitting_;
  SeriesMap map_;
  Summation summation_;

  compute::Program program_;
  Tensor member_numbers_;
  Tensor frames_, points_, data_;
  BothPrecisions patch_weights_, point_weights_;
  Tensor slopes_;  // [equations * variables, times * members * places], as precise as the products
  mutable Tensor moments_, mass_;
  mutable Tensor used_;      // the points that have a weight
  mutable Tensor by_order_;  // [orders, forms, size, those points]: the weighted forms
};

}  // namespace tppinn::chebyshev
