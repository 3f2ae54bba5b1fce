// The equations i psi_t = H(psi) as a ground state sees them: at the start, for fields that stand
// still. Each field is u exp(i m theta), with u real and m its charge, which is zero but for a
// vortex.
#pragma once

#include "tppinn/problem/problem.hpp"

namespace tppinn::reference {

struct Hamiltonian {
  /// Throws `NotApplicable` for another kind of equation.
  Hamiltonian(const problem::Problem& problem, const problem::GroundState& wanted);

  /// A real component that the state has.
  struct Part {
    int component;
    int species;       ///< its field, counted among those that have a norm
    expr::Real value;  ///< of H
  };
  /// A field that has a norm.
  struct Species {
    double norm;
    int charge;
    /// The terms of H that would make the state flow if they left its phase, as i v psi_x does; as
    /// a real and an imaginary part.
    std::array<expr::Real, 2> flow;
    std::size_t first_part;
  };

  std::vector<Part> parts;
  std::vector<Species> species;
};

}  // namespace tppinn::reference
