// Fourth-order Runge-Kutta steps that take the linear terms exactly.
#pragma once

#include "reference/spectral/combination.hpp"
#include "reference/spectral/resampler.hpp"
#include "reference/spectral/system.hpp"
#include "tppinn/compute/program.hpp"
#include "tppinn/expr/tape.hpp"
#include "tppinn/reference/spectral.hpp"

namespace tppinn::reference {

/// Every call is collective.
class Stepper {
 public:
  /// Starts from the problem's initial data. `place` is what `place_for` gives.
  Stepper(const problem::Problem& problem, const SplitSystem& system, Points points, Scheme scheme,
          const comm::Communicator& ranks, at::Device place);
  Stepper(const Stepper&) = delete;
  Stepper& operator=(const Stepper&) = delete;
  ~Stepper() = default;

  /// One step from `time`. Coefficients are taken within `span`, so that a step that ends on a
  /// break does not see the other side of it.
  void advance(double time, double step, const problem::Interval& span);

  /// Drops what rounding has added that no real field has. The nonlinear terms never see that
  /// part, so an unstable linear term would make it grow without bound.
  void keep_real() const { round_trip_(); }

  [[nodiscard]] bool is_finite() const;
  /// [symbols, z, y, x] on an even grid, for the rank `keeper` alone.
  [[nodiscard]] Tensor sample(std::span<const expr::Symbol> symbols, Points points, int keeper);
  /// This rank's modes.
  [[nodiscard]] const Tensor& state() const { return state_; }
  void restore(const Tensor& state) {
    state_.copy_(state);
    differentiate_();
  }

 private:
  static constexpr int stage_count = 4;

  /// For steps of one length: what follows each stage's evaluation of the rest.
  struct Tableau {
    double step = 0;
    std::array<Plan, stage_count> sums;
  };

  void set_up_modes();
  void set_up_grid(const problem::Problem& problem);
  [[nodiscard]] Plan plan_rest(const Tensor& values, comm::Range points) const;
  const Tableau& tableau(double step);
  /// The first of a stage's rows. They hold the derivatives that its rest needs, and then the rest.
  [[nodiscard]] Index rest_row(int stage) const;

  const SplitSystem* system_;
  Scheme scheme_;
  at::Device place_;
  std::vector<expr::Symbol> needed_;  // by the rest
  expr::Tape tape_;
  Fourier fourier_;
  compute::Program program_;
  Tensor registers_;
  Tensor places_;    // the coordinates, if the rest reads them
  double time_ = 0;  // of the stage at hand
  Tensor rows_;      // of modes: the state, the next state, and each stage's
  Tensor state_;     // the first of them
  ModeClasses classes_;
  // By class.
  SplitSystem::Matrices matrices_;
  Tensor derivative_matrix_, normalization_;
  Plan differentiate_, round_trip_;
  std::array<Plan, stage_count> rests_;
  std::vector<Tableau> tableaus_;
  std::map<Points, Resampler> resamplers_;
};

}  // namespace tppinn::reference
