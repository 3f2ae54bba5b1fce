// The equations as the spectral solver takes them: for each Fourier mode,
//
//     d state/dt = L(k) state + B(k) rest,
//
// where L is treated exactly, and `rest` is evaluated on the grid.
#pragma once

#include "tppinn/reference/spectral.hpp"

namespace tppinn::reference {

struct IllPosed : NotApplicable {
  using NotApplicable::NotApplicable;
};

class SplitSystem {
 public:
  static constexpr const char* singular_mode =
      "the equations leave the time derivative of some Fourier mode open";

  /// Throws `NotApplicable`.
  explicit SplitSystem(const problem::Problem& problem);

  /// The components and their time derivatives below the equations' order.
  [[nodiscard]] const std::vector<expr::Symbol>& state() const { return state_; }
  /// Which part of the state a symbol is a derivative in space of.
  [[nodiscard]] int position(const expr::Symbol& symbol) const;
  /// Each equation without its constant-coefficient linear terms.
  [[nodiscard]] const std::vector<expr::Real>& rest() const { return rest_; }

  /// Whether the linear terms damp no wave, and the rest holds no derivative in space.
  [[nodiscard]] bool is_dispersive() const;

  struct Matrices {
    Tensor linear;   ///< L: [modes, state, state]
    Tensor forcing;  ///< B: [modes, state, equations]
  };
  /// `wavenumbers` is [3, modes].
  [[nodiscard]] Matrices matrices(const Tensor& wavenumbers) const;
  /// Real rows, [modes] each. Modes that agree in all of them are treated alike in a step.
  [[nodiscard]] std::vector<Tensor> signature(const Tensor& wavenumbers) const;

 private:
  [[nodiscard]] bool is_leading(const expr::Symbol& symbol) const;
  [[nodiscard]] std::vector<expr::Real> solved_for_leading_terms() const;
  void split(const std::vector<expr::Real>& residuals);
  void absorb_stiff_terms();
  void check_well_posed() const;
  /// The least and the greatest growth rate at a mode number, where they are more than rounding.
  [[nodiscard]] std::pair<double, double> growth_rates(double mode) const;

  const problem::Problem* problem_;
  std::vector<expr::Symbol> state_;
  std::vector<std::map<expr::Symbol, double>> linear_;
  std::vector<expr::Real> rest_;
};

/// How many derivatives in space a symbol has.
int space_order(const expr::Symbol& symbol);

/// A tape whose inputs are all the coordinates, and then `fields`.
expr::Tape compile_on_grid(const std::vector<expr::Symbol>& fields,
                           const std::vector<expr::Real>& outputs);

/// (i kx)^nx (i ky)^ny (i kz)^nz, for each mode.
Tensor derivative_factor(const Tensor& wavenumbers, const expr::MultiIndex& order);

}  // namespace tppinn::reference
