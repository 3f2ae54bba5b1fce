// The parts of a config, a file each.
#pragma once

#include "problem/box.hpp"
#include "problem/section.hpp"
#include "tppinn/problem/config.hpp"

namespace tppinn::problem {

/// The top-level tables. All are opened before any is read, so that a misspelt one is reported
/// before its absence confuses another.
struct Tables {
  explicit Tables(Section& root);

  Section constants, functions, domain, pde, initial, boundary, reference, observables, invariants;
  Section parameters, unknowns, observations;
  Section network, training, output, checkpoint;
};

/// The two ends of an axis that is not periodic, as the config has them.
struct Ends {
  expr::Axis axis;
  std::string origin;
  int measured = 0;              ///< the real conditions that the reference gives each end
  std::array<int, 2> written{};  ///< those in `lower` and in `upper`
};

/// The domain, the fields and the unknowns. Leaves all of the config's names defined in `scope`.
/// If it `checks`, a constant or a table that nothing uses is read too, for its faults.
void read_names(Tables& tables, expr::Scope& scope, Problem& problem, bool checks = true);

/// Defines an entry of [functions] that names a file. That is read at the first use, or at the
/// first call of what is returned.
std::function<void()> read_table(Tables& tables, const expr::Source& signature, expr::Scope& scope,
                                 Problem& problem);
/// The key `columns`: our name for some of a file's columns.
std::map<std::string, std::string> read_column_names(Section& section);
/// Fails if the expressions use a table beyond its range in `box`, or drop its corners' deltas.
void check_table_uses(const std::string& origin, std::span<const expr::Real> expressions,
                      const Box& box);

Interval read_interval(const Entry& entry, expr::Scope& scope, bool is_time = false);

/// Defines the parameters as `problem.parameters` has them; or, if it has none, as its unknowns.
void read_parameters(Tables& tables, expr::Scope& scope, Problem& problem);
/// Fails on what only a single problem may have.
void check_family(const Tables& tables, const Problem& family);
/// The parameters' values in each of `Family::members`.
std::vector<std::vector<double>> sample_members(const std::vector<Unknown>& parameters);

/// Such as "G", of the key "G(t)". It takes the place of a constant of that name.
std::string name_of_unknown(const std::string& key, const Entry& entry);
void read_unknowns(Section& section, expr::Scope& scope, Problem& problem);
/// Once the equations are known.
void read_observations(Section& section, expr::Scope& scope, Problem& problem);
/// Fails on an unknown that moves a jump of the expressions within `box`.
void require_learnable(std::span<const expr::Real> expressions, const std::string& origin,
                       const Box& box, const Problem& problem);
/// Fails on an unknown that nothing can tell.
void check_unknowns(const Section& section, const Problem& problem);

/// With `allow_missing`, time derivatives may be left out; with observations, anything may.
void read_initial(Section& section, expr::Scope& scope, bool allow_missing, Problem& problem);

/// All that follows the names.
void read_problem(Tables& tables, expr::Scope& scope, Problem& problem);

/// The boundary conditions, once the equations and the reference are known.
std::vector<Ends> read_boundary(Tables& tables, expr::Scope& scope, Problem& problem);
/// Fails unless they determine the solution, once the initial data are known too.
void check_boundary(const Ends& ends, const Problem& problem);

TrainingPlan read_training(Tables& tables, expr::Scope& scope, const Problem& problem);

/// The real parts of `LEFT = RIGHT`, which holds in `box` and must involve the fields.
Equation read_equation(const Entry& entry, expr::Scope& scope, const Box& box,
                       const Problem& problem, std::vector<expr::Crossing>* crossings = nullptr);

/// The parts of what `field` is said to equal in `box`: an expression of the coordinates.
std::vector<expr::Real> read_known_field(const Entry& entry, expr::Scope& scope, const Field& field,
                                         const Box& box);

/// Fails unless everything in the expressions that does not involve the fields is defined and
/// finite in `box`.
void require_finite(const Entry& entry, std::span<const expr::Real> expressions, const Box& box);

std::string to_json(const toml::table& table);

}  // namespace tppinn::problem
