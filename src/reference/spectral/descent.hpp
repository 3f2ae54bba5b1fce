// Imaginary time on one grid.
//
// For i psi_t = H(psi), a real state u sinks to the least energy at its norm under
// u_tau = -(H(u) - mu u). The steps are preconditioned for both the kinetic term and the trap, so
// their length depends on neither the grid nor the box, and they stop exactly where H(u) = mu u.
#pragma once

#include "reference/spectral/fourier.hpp"
#include "reference/spectral/walls.hpp"

namespace tppinn::reference {

/// H(u) for a real field that does not move, up to a factor.
struct Hamiltonian {
  /// Throws `NotApplicable` for another kind of equation.
  explicit Hamiltonian(const problem::Problem& problem);

  expr::Real real_part;
  /// What odd derivatives, as in i v psi_x, give the imaginary part. They make a state flow.
  expr::Real flow;
};

/// States are [1, points], on the box and its images. Faults are `NotApplicable`.
class Descent {
 public:
  /// `points` along x within the box. An axis with no parity is taken as periodic.
  Descent(const problem::Domain& domain, const Hamiltonian& hamiltonian, Index points,
          const Parities& parities, double norm);

  /// A bump at the bottom of the trap, or in the middle of the box if there is none.
  [[nodiscard]] Tensor bump() const;
  [[nodiscard]] Tensor start_from(const expr::Table& table) const;
  [[nodiscard]] Tensor relax(Tensor state) const;

  /// The share of the state that is in the upper half of the spectrum.
  [[nodiscard]] double roughness(const Tensor& state) const;
  /// The state's largest value at the ends of an axis that was taken as periodic, over its peak.
  [[nodiscard]] double level_at_ends(const Tensor& state, expr::Axis axis) const;
  /// The size of the Hamiltonian's `flow` over that of its kinetic term.
  [[nodiscard]] double flow(const Tensor& state) const;
  /// The state within the box. Only along a periodic axis does the table repeat.
  [[nodiscard]] expr::Table tabulate(const Tensor& state) const;

 private:
  struct Linearised {
    Tensor slope;      // H(u)
    Tensor flow;       // the Hamiltonian's
    Tensor potential;  // the derivative of H(u) by u
    Tensor kinetic;    // by mode: its derivative terms, with their mean coefficients
  };

  [[nodiscard]] Linearised linearise(const Tensor& state) const;
  void require_finite(const Tensor& values) const;
  [[nodiscard]] Tensor filtered(const Tensor& values, const Tensor& by_mode) const;
  /// With the walls' parities, and at the norm.
  [[nodiscard]] Tensor constrained(const Tensor& state) const;

  problem::Domain domain_;
  double norm_;
  std::array<Index, 2> points_;  // within the box
  Images images_;
  Fourier fourier_;
  std::vector<expr::Symbol> symbols_;
  expr::Tape tape_;
  std::vector<expr::Column> places_;  // the coordinates in the box that each point is an image of
  std::vector<Tensor> factors_;
  double cell_;
};

}  // namespace tppinn::reference
