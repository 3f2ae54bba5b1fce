// Fourth-order Runge-Kutta steps that take the linear terms exactly.
#pragma once

#include "reference/spectral/combination.hpp"
#include "reference/spectral/fourier.hpp"
#include "reference/spectral/system.hpp"
#include "tppinn/expr/tape.hpp"
#include "tppinn/reference/spectral.hpp"

namespace tppinn::reference {

class Stepper {
 public:
  /// Starts from the problem's initial data. `place` is the host, or the GPU that Kokkos is on.
  Stepper(const problem::Problem& problem, const SplitSystem& system, std::array<Index, 2> points,
          Scheme scheme, const comm::Communicator& ranks, at::Device place);

  /// One step from `time`. Coefficients are taken within `span`, so that a step that ends on a
  /// break does not see the other side of it.
  void advance(double time, double step, const problem::Interval& span);

  /// Drops what rounding has added that no real field has. The nonlinear terms never see that
  /// part, so an unstable linear term would make it grow without bound.
  void keep_real() const { round_trip_(); }

  [[nodiscard]] bool is_finite() const;
  /// [symbols, y, x] on an even grid.
  [[nodiscard]] Tensor sample(std::span<const expr::Symbol> symbols,
                              std::array<Index, 2> points) const;
  [[nodiscard]] Tensor save() const { return fourier_.gather(state_); }
  void restore(const Tensor& saved) {
    state_.copy_(fourier_.scatter(saved));
    differentiate_();
  }

 private:
  static constexpr int stage_count = 4;

  /// For steps of one length: what follows each stage's evaluation of the rest.
  struct Tableau {
    double step = 0;
    std::array<Plan, stage_count> sums;
  };

  const Tableau& tableau(double step);
  /// The first of a stage's rows. They hold the derivatives that its rest needs, and then the rest.
  [[nodiscard]] Index rest_row(int stage) const;

  const SplitSystem* system_;
  Scheme scheme_;
  comm::Communicator ranks_;
  Fourier fourier_;
  SplitSystem::Matrices matrices_;
  std::vector<expr::Symbol> needed_;  // by the rest
  bool uses_time_;
  expr::Tape tape_;
  Tensor program_, registers_;
  Tensor rows_;   // of modes: the state, the next state, and each stage's
  Tensor state_;  // the first of them
  Tensor derivative_matrix_;
  Plan differentiate_, round_trip_;
  std::array<Plan, stage_count> to_grid_, to_modes_;
  std::vector<Tableau> tableaus_;
};

}  // namespace tppinn::reference
