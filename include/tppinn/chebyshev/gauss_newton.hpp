// Inexact Gauss-Newton on a slab: each step solves J'J v = -J'r by preconditioned conjugate
// gradients, only as far as that lowers the loss (Nocedal and Wright, sections 5.1 and 10.3).
//
// Residuals and J'r are always float64. So float32 in the conjugate gradients slows the steps'
// convergence at worst, and does not limit the accuracy.
#pragma once

#include "tppinn/chebyshev/preconditioner.hpp"

namespace tppinn::chebyshev {

struct Fit {
  enum class Stop : std::uint8_t { Converged, Tolerance, Stalled, NoDescent };

  Tensor coefficients;
  std::vector<Linearization> path;  ///< the terms before each step, and after the last
  std::vector<Tensor> starts;       ///< the coefficients before each step
  Stop stop = Stop::Stalled;
  Index iterations = 0;  ///< of conjugate gradients
};

/// One step, taken only as far as it takes to tell its size.
struct Correction {
  Tensor change;
  Linearization before;
  double gain;  ///< that it predicts, in the loss

  [[nodiscard]] double left() const { return std::max(0.0, before.loss() - gain); }
};

/// Every call is collective.
class GaussNewton {
 public:
  /// `poll` is called at each iteration, and may throw. `problem` must outlive this.
  GaussNewton(LeastSquares& problem, std::function<void()> poll);

  /// Ends at the least loss that there is, or at one that is `enough`.
  ///
  /// In a stiff slab, most of the loss is short waves that do no harm, and a harmful error may be a
  /// tiny part of it. So iterations go on while their gains `matter`, as a squared error would.
  Fit minimize(Tensor coefficients, double enough, double matter = INFINITY);
  /// The iterations end when their last gains are this `share` of all so far and `known`.
  Correction correct(const Tensor& coefficients, double share, double known = 0,
                     double matter = INFINITY);
  /// After either: J'J v, for v of any size.
  [[nodiscard]] Tensor product(const Tensor& vector) const;

 private:
  struct Descent {
    Tensor step;
    double predicted;  // the linear model's loss after it
    bool is_least;     // whether that is as low as the model goes
  };

  /// Told after each iteration what each so far has taken from the loss; true ends the iterations.
  using Criterion = std::function<bool(const std::vector<double>& gains)>;

  Tensor conjugate_gradients(const Tensor& right_side, const Criterion& is_done);
  Descent descend(const Linearization& here, double enough, double matter);
  [[nodiscard]] bool has_settled(const std::vector<double>& gains, double negligible,
                                 double matter) const;
  [[nodiscard]] double dot(const Tensor& a, const Tensor& b) const;

  LeastSquares* problem_;
  std::function<void()> poll_;
  std::unique_ptr<Preconditioner> preconditioner_;
  Index iterations_ = 0;
};

}  // namespace tppinn::chebyshev
