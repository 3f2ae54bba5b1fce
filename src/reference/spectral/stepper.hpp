// Fourth-order Runge-Kutta steps that take the linear terms exactly.
#pragma once

#include "reference/spectral/fourier.hpp"
#include "reference/spectral/system.hpp"
#include "tppinn/expr/tape.hpp"
#include "tppinn/reference/spectral.hpp"

namespace tppinn::reference {

class Stepper {
 public:
  /// Starts from the problem's initial data.
  Stepper(const problem::Problem& problem, const SplitSystem& system, std::array<Index, 2> points,
          Scheme scheme, const comm::Communicator& ranks);

  /// One step from `time`. Coefficients are taken within `span`, so that a step that ends on a
  /// break does not see the other side of it.
  void advance(double time, double step, const problem::Interval& span);

  /// Drops what rounding has added that no real field has. The nonlinear terms never see that
  /// part, so an unstable linear term would make it grow without bound.
  void keep_real();

  [[nodiscard]] bool is_finite() const;
  /// [symbols, y, x] on an even grid.
  [[nodiscard]] Tensor sample(std::span<const expr::Symbol> symbols,
                              std::array<Index, 2> points) const;
  [[nodiscard]] Tensor save() const { return fourier_.gather(state_); }
  void restore(const Tensor& saved) { state_.copy_(fourier_.scatter(saved)); }

 private:
  /// The matrices of a step of some length, each [state, columns, modes].
  struct Coefficients {
    double step = 0;
    Tensor whole, half;         // exp(h L), exp(h L / 2)
    Tensor a21, a32, a41, a43;  // the Runge-Kutta tableau, times h B
    Tensor b1, b23, b4;
  };

  const Coefficients& coefficients(double step);
  /// The transform of the equations' rest, for a state.
  Tensor rest(const Tensor& state, double time);
  [[nodiscard]] Tensor transformed(const Tensor& values) const;

  const SplitSystem* system_;
  Scheme scheme_;
  comm::Communicator ranks_;
  at::Device place_;
  Fourier fourier_;
  SplitSystem::Matrices matrices_;
  std::vector<Coefficients> known_steps_;
  std::vector<expr::Symbol> needed_;  // by the rest
  expr::Tape tape_;
  Tensor program_, sources_, factors_, derivatives_, registers_;
  Tensor state_, trial_;
};

}  // namespace tppinn::reference
