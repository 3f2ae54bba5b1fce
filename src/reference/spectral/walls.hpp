// Walls, for a Fourier method: by the method of images.
//
// A field that is zero on a wall continues beyond it as an odd function, and one with no slope
// there as an even function. With its images it is periodic, over twice the box if the two walls
// are alike, and over four times the box if they are not.
#pragma once

#include "reference/spectral/grid.hpp"
#include "tppinn/compute/tensor.hpp"

namespace tppinn::reference {

/// About the two ends of an axis: -1 is odd, 1 is even, and 0 at both leaves the axis as it is.
struct Parity {
  int lower = 0, upper = 0;

  /// Of the box in a period.
  [[nodiscard]] Index copies() const;
};
using Parities = std::array<Parity, expr::axis_count>;

/// What the conditions on the problem's fields give; zeros unless both walls are of these kinds.
Parity parity_of(const problem::Problem& problem, expr::Axis axis);

/// An even grid over a box and its images. Arrays on it are [n, points], with x fastest.
class Images {
 public:
  /// `points` within the box, whose upper ends they leave out.
  Images(const problem::Domain& box, Points points, const Parities& parities);

  /// The box with its images.
  [[nodiscard]] const problem::Domain& domain() const { return domain_; }
  [[nodiscard]] Points points() const { return points_; }

  /// A field's values within the box, continued over the images with its parities.
  [[nodiscard]] Tensor of_field(const Tensor& values) const;
  /// The same for a coefficient, which is even.
  [[nodiscard]] Tensor of_coefficient(const Tensor& values) const;

 private:
  problem::Domain domain_;
  Points points_;
  // By point: the one in the box that it is an image of, and the factor. Undefined with no images.
  Tensor sources_, signs_;
};

}  // namespace tppinn::reference
