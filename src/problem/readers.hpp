// The parts of a config, a file each.
#pragma once

#include "problem/section.hpp"
#include "tppinn/problem/config.hpp"

namespace tppinn::problem {

/// The top-level tables. All are opened before any is read, so that a misspelt one is reported
/// before its absence confuses another.
struct Tables {
  explicit Tables(Section& root);

  Section constants, functions, domain, pde, initial, boundary, reference, observables, invariants;
  Section network, training, output, checkpoint;
};

/// Leaves the config's names defined in `scope`.
void read_problem(Tables& tables, expr::Scope& scope, Problem& problem);

/// The initial and boundary conditions, once the equations and the reference are known.
void read_conditions(Tables& tables, expr::Scope& scope, bool allow_missing, Problem& problem);

TrainingPlan read_training(Tables& tables, expr::Scope& scope, const Domain& domain);

/// The real parts of `LEFT = RIGHT`, which must involve the fields.
Equation read_equation(const Entry& entry, expr::Scope& scope);

/// The parts of what `field` is said to equal: an expression of the coordinates.
std::vector<expr::Real> read_known_field(const Entry& entry, expr::Scope& scope,
                                         const Field& field);

/// Fails unless everything in the expressions that does not involve the fields is finite in `box`.
void require_finite(const Entry& entry, std::span<const expr::Real> expressions,
                    const std::array<Interval, expr::axis_count>& box);

std::string to_json(const toml::table& table);

}  // namespace tppinn::problem
