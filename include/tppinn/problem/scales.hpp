// The sizes of things in a problem, measured on its initial data. Dividing by them makes training
// the same in any units.
#pragma once

#include "tppinn/problem/problem.hpp"

namespace tppinn::problem {

/// A field rides on a constant if its size is more than this many times its departure from it.
inline constexpr double riding_ratio = 4;

class Scales {
 public:
  explicit Scales(const Problem& problem);

  /// By component: the largest value of its field at the start; or, for one that rides on a large
  /// constant, a few times its largest departure from that.
  [[nodiscard]] const std::vector<double>& amplitudes() const { return amplitudes_; }
  /// By component: the change that boundary values, sources, other fields or observations show its
  /// field to be driven through; often zero.
  [[nodiscard]] const std::vector<double>& driven() const { return driven_; }
  /// The distance over which the initial data changes by its own size.
  [[nodiscard]] double length(expr::Axis axis) const { return lengths_[axis]; }
  /// The time in which the fields change by their own size.
  [[nodiscard]] double time() const { return lengths_[expr::T]; }

  /// The time in which the equations could change a perturbation of the fields by its own size.
  [[nodiscard]] double response_time() const { return response_time_; }
  /// The time that diffusion takes to cross the domain; infinite unless the problem is diffusive.
  [[nodiscard]] double relaxation_time() const { return relaxation_time_; }
  /// The rate at which `problem.equations[n]` damps its own field everywhere; often zero.
  [[nodiscard]] double damping(std::size_t n) const { return dampings_[n]; }

  /// The size of a derivative of a field that has these amplitudes and changes in this time.
  [[nodiscard]] double size_of(const expr::Symbol& symbol, const std::vector<double>& amplitudes,
                               double time) const;
  /// How much such a change in the fields moves the residual of `problem.equations[n]`, through
  /// its highest time derivatives.
  [[nodiscard]] double equation_size(std::size_t n, const std::vector<double>& amplitudes,
                                     double time) const;
  /// The same for `problem.boundary[n]`, through all its terms.
  [[nodiscard]] double condition_size(std::size_t n, const std::vector<double>& amplitudes,
                                      double time) const;

  /// How much more the equations' derivatives along `axis` do than their time derivatives, to a
  /// change in the fields that is this short.
  [[nodiscard]] double stiffness(expr::Axis axis, double length,
                                 const std::vector<double>& amplitudes, double time) const;
  /// By unknown: a change in it that matters.
  [[nodiscard]] const std::vector<double>& unknowns() const { return unknowns_; }

 private:
  /// The root mean square of an equation's derivative by each symbol.
  using Sensitivity = std::map<expr::Symbol, double>;

  [[nodiscard]] double size_of(const Sensitivity& sensitivity,
                               const std::vector<double>& amplitudes, double time) const;
  void measure_initial_data(const Problem& problem);
  void measure_boundaries(const Problem& problem);
  void measure_observations(const Problem& problem);
  /// For a field that starts uniform, from what the equations do to it.
  void measure_drive(const Problem& problem, const Field& field);
  void raise(const Field& field, double drive);
  void measure_time(const Problem& problem);
  void measure_unknowns(const Problem& problem);

  std::vector<double> amplitudes_;
  std::vector<double> peaks_;  // of the initial data, with any constant that they ride on
  std::vector<double> driven_;
  std::vector<double> dampings_;
  double response_time_ = INFINITY, relaxation_time_ = INFINITY;
  std::array<double, expr::axis_count> lengths_{};
  double fullness_ = 1;  // the initial data's root mean square over its amplitude
  std::vector<double> unknowns_;
  std::vector<Sensitivity> equations_;  // to their highest time derivatives
  std::vector<Sensitivity> couplings_;  // the same, to all their symbols
  std::vector<Sensitivity> conditions_;
};

}  // namespace tppinn::problem
