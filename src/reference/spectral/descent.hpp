// Imaginary time on one grid.
//
// For i psi_t = H(psi), a real state u sinks to the least energy at its norm under
// u_tau = -(H(u) - mu u). The steps are preconditioned for both the kinetic term and the trap, so
// their length depends on neither the grid nor the box, and they stop exactly where H(u) = mu u.
// A vortex keeps its phase and a square's symmetries throughout, or it would split, or leave.
#pragma once

#include "reference/spectral/fourier.hpp"
#include "reference/spectral/hamiltonian.hpp"
#include "reference/spectral/walls.hpp"

namespace tppinn::reference {

/// States are [species, points], on the box and its images. Faults are `NotApplicable`.
class Descent {
 public:
  /// `points` along x within the box. An axis with no parity is taken as periodic. A vortex turns
  /// about the middle of the box, which must be square across z.
  Descent(const problem::Domain& domain, const Hamiltonian& hamiltonian, Index points,
          const Parities& parities);

  /// The bottom of the trap, or the middle of the box if there is none.
  [[nodiscard]] std::array<double, 3> centre() const;
  /// A bump at the centre.
  [[nodiscard]] Tensor bump() const;
  /// A state that is followed down from larger norms. The steps from a bump can overshoot a droplet
  /// that is barely bound.
  [[nodiscard]] Tensor from_larger_norms(double converged) const;
  /// A state of a coarser grid with the same images.
  [[nodiscard]] Tensor start_from(const Descent& coarser, const Tensor& state) const;
  /// Until a step changes it by less than `converged`.
  [[nodiscard]] Tensor relax(Tensor state, double converged) const;

  /// The share of the state that lies beyond this part of the highest wavenumber.
  [[nodiscard]] double roughness(const Tensor& state, double part) const;
  /// The state's largest value at the ends of an axis that was taken as periodic, over its peak.
  [[nodiscard]] double level_at_ends(const Tensor& state, expr::Axis axis) const;
  /// The size of what would make the state flow, over that of its kinetic term.
  [[nodiscard]] double flow(const Tensor& state) const;
  /// By species: the angular frequency at which its phase turns back.
  [[nodiscard]] std::vector<double> chemical_potentials(const Tensor& state) const;
  /// Whose derivative by the conjugate fields is H, and which is zero for no fields.
  [[nodiscard]] double energy(const Tensor& state) const;
  /// Each of the Hamiltonian's parts within the box. Only along a periodic axis does a table
  /// repeat.
  [[nodiscard]] std::vector<expr::Table> tabulate(const Tensor& state) const;

 private:
  struct Linearised {
    Tensor slope;      // H(u)
    Tensor potential;  // its derivative by the species' own u
  };

  /// [species, points] to [parts, points], and back to what has each species' phase.
  [[nodiscard]] Tensor with_phases(const Tensor& state) const;
  [[nodiscard]] Tensor in_phase(const Tensor& parts) const;
  /// Expressions of the parts, [expressions, points].
  [[nodiscard]] Tensor evaluate(const std::vector<expr::Real>& expressions,
                                const Tensor& state) const;
  [[nodiscard]] Linearised linearise(const Tensor& state) const;
  /// [species, modes]: the derivative terms, with their mean coefficients.
  [[nodiscard]] Tensor kinetic(const Tensor& state) const;
  void require_finite(const Tensor& values) const;
  [[nodiscard]] Tensor filtered(const Tensor& state, const Tensor& by_mode) const;
  /// With the walls' parities, and at the norms.
  [[nodiscard]] Tensor constrained(const Tensor& state) const;
  [[nodiscard]] Tensor sample(const Tensor& state, Points points) const;
  /// [3, points].
  [[nodiscard]] Tensor offsets(std::array<double, 3> from) const;
  /// For a vortex, the mean over the symmetries.
  [[nodiscard]] Tensor symmetric(Tensor state) const;

  problem::Domain domain_;
  const Hamiltonian* hamiltonian_;
  Points points_;  // within the box
  Images images_;
  Fourier fourier_;
  Tensor wavenumbers_, normalization_;
  Tensor places_;  // the coordinates in the box that each point is an image of
  Tensor norms_;   // [species, 1]
  Tensor species_of_parts_;
  Tensor phases_;  // [parts, points]; undefined without a vortex
  double cell_;
};

}  // namespace tppinn::reference
