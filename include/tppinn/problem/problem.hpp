// An initial and boundary value problem, in real components.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "tppinn/compute/kernels.hpp"
#include "tppinn/expr/tape.hpp"
#include "tppinn/expr/value.hpp"

namespace tppinn::problem {

using compute::Index;
using compute::Interval;

using Box = std::array<Interval, expr::axis_count>;
/// For each axis, increasing places inside a box.
using Cuts = std::array<std::vector<double>, expr::axis_count>;

/// Just below or above a place on a side, and beyond its rounding.
double beside(const Interval& side, double place, bool is_above);

struct Domain {
  Box box{};  ///< an unused axis has length zero
  expr::AxisNames names{};
  std::array<bool, expr::axis_count> periodic{};
  std::vector<double> breaks;  ///< increasing times at which the user ends a stage

  /// Those in use: the first zero to three. `axes` has time after them.
  [[nodiscard]] std::vector<expr::Axis> space_axes() const;
  [[nodiscard]] std::vector<expr::Axis> axes() const;
  [[nodiscard]] int dimensions() const { return static_cast<int>(space_axes().size()); }
  [[nodiscard]] const Interval& time() const { return box[expr::T]; }
};

/// A complex field is two components: its real part, then its imaginary part.
struct Field {
  std::string name;
  bool is_complex;
  int component;

  [[nodiscard]] int width() const { return is_complex ? 2 : 1; }
};

/// Real expressions that must vanish: one, or the two parts of a complex equation.
using Equation = std::vector<expr::Real>;

struct BoundaryCondition {
  expr::Axis axis;
  bool is_upper;
  Equation equation;
};

/// Across a jump in the coefficient along the axis, `coefficient * symbol` is continuous.
struct Flux {
  expr::Axis axis;
  expr::Symbol symbol;
  expr::Real coefficient;  ///< of the coordinates and the unknowns
};

/// Derivatives of the fields whose values at both ends of an axis come from the reference.
struct MeasuredBoundary {
  expr::Axis axis;
  std::vector<expr::Symbol> symbols;
};

/// An integral over space, recorded against time.
struct Observable {
  std::string name;
  expr::Value density;
  bool is_invariant;
};

/// A number to learn: `expr::Symbol::unknown` of its position.
struct Unknown {
  std::string name;
  double guess;
  bool is_coefficient = false;  ///< of an `UnknownFunction`
  /// A family's parameter has one. It is never learned, and its guess is a typical value.
  std::optional<Interval> range{};
};

/// A function of some coordinates to learn, as a series whose coefficients are unknowns.
struct UnknownFunction {
  std::string name;
  std::vector<expr::Axis> axes;
  expr::Real series;
};

/// Measured values of one real expression of the fields.
struct Observations {
  expr::Real quantity;
  std::vector<expr::Column> rows;  ///< each axis, and then the value
};

/// A state of least energy at given norms. The spectral solver fills in all that follows `origin`.
struct GroundState {
  std::vector<double> norms;  ///< by field; zero for one that is empty
  std::vector<int> charges;   ///< by field: how often its phase turns about the z axis
  std::string origin;
  std::vector<std::shared_ptr<expr::Table>> tables{};  ///< by component
  std::vector<double> chemical_potentials{};           ///< of the fields that are not empty
  double energy = 0;

  /// As the config has it, such as "ground_state(2) with vortex_state(5, 1)".
  [[nodiscard]] std::string name() const;
};

struct ReferenceSpec {
  enum class Kind : std::uint8_t { Auto, Spectral, Exact, File, None };
  Kind kind = Kind::Auto;         ///< `Auto` is spectral where that applies, and otherwise none
  double tolerance = 1e-6;        ///< of the spectral solver
  std::vector<expr::Real> exact;  ///< by component
  std::filesystem::path path;
  std::string origin;  ///< where the config asks for it
};

struct Problem {
  std::shared_ptr<expr::Graph> graph = std::make_shared<expr::Graph>();
  Domain domain;
  std::vector<Field> fields;
  std::vector<Equation> equations;
  std::vector<Flux> fluxes;
  /// By component. Each lower time derivative is part of the state that a stage hands on.
  std::vector<int> time_orders;
  /// The state at the start, as expressions of the space coordinates. With observations, some may
  /// be missing.
  std::map<expr::Symbol, expr::Real> initial;
  std::vector<BoundaryCondition> boundary;
  std::vector<MeasuredBoundary> measured;
  std::vector<Observable> observables;
  ReferenceSpec reference;
  std::vector<Unknown> unknowns;
  std::vector<UnknownFunction> unknown_functions;
  std::vector<Observations> observations;
  std::vector<GroundState> ground_states;
  std::vector<double> parameters;  ///< their values, if this is a member of a family
  /// The files that the problem is read from, beside its config, by their keys.
  std::map<std::string, std::filesystem::path> files;

  /// Then all stages are trained together, since later data tell of earlier times too.
  [[nodiscard]] bool is_inverse() const { return !observations.empty(); }
  /// Whether every field diffuses along every axis, so that errors of short waves die out.
  [[nodiscard]] bool is_diffusive() const;
  /// Whether only the field's differences in space matter, as those of a pressure between walls do.
  [[nodiscard]] bool floats(const Field& field) const;
  [[nodiscard]] int components() const;
  [[nodiscard]] const Field& field_of(int component) const;
  /// The real parts of all equations.
  [[nodiscard]] std::vector<expr::Real> residuals() const;
  /// Each component, undifferentiated.
  [[nodiscard]] std::vector<expr::Symbol> values() const;
  /// Each component's time derivatives below its order.
  [[nodiscard]] std::vector<expr::Symbol> state() const;
  /// The highest derivative along an axis in the equations, of any part of a field.
  [[nodiscard]] int order(const Field& field, expr::Axis axis) const;
  /// A field or its derivative at the start; zero if the initial data leave it open.
  [[nodiscard]] expr::Real initial_value(const expr::Symbol& symbol) const;
  /// The expressions with the guesses in place of the unknowns.
  [[nodiscard]] std::vector<expr::Real> at_guesses(std::span<const expr::Real> expressions) const;
  /// The same, with the initial data in place of the fields.
  [[nodiscard]] std::vector<expr::Real> on_initial_data(
      std::span<const expr::Real> expressions) const;
  /// As a user would write it, such as "psi_xx".
  [[nodiscard]] std::string name_of(const expr::Symbol& symbol) const;
};

}  // namespace tppinn::problem
