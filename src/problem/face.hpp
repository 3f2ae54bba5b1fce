// The equations and conditions on one face of the domain, linearised and frozen at points of it.
#pragma once

#include "problem/box.hpp"
#include "problem/lopatinskii.hpp"

namespace tppinn::problem {

class Face {
 public:
  Face(const Problem& problem, expr::Axis normal, bool is_upper);

  struct Sample {
    std::array<double, expr::axis_count> place;
    /// At the start the fields are the initial data. Later, only what a condition sets is known.
    bool is_initial;
    FrozenProblem frozen;
  };
  /// A few for each pattern of signs that the coefficients take on the face.
  [[nodiscard]] std::vector<Sample> samples() const;

  /// The real conditions that hold without being written: on an axis of symmetry, and at an outlet.
  [[nodiscard]] int implied() const { return static_cast<int>(implied_.size()); }

 private:
  [[nodiscard]] std::vector<expr::Real> with_state(std::span<const expr::Real> expressions,
                                                   bool is_initial) const;
  [[nodiscard]] Box box_at(bool is_initial) const;
  [[nodiscard]] std::vector<expr::Column> coefficients_at(const std::vector<expr::Column>& points,
                                                          bool is_initial) const;
  [[nodiscard]] FrozenProblem freeze(const std::vector<double>& coefficients) const;
  void linearise();
  void imply_regularity();
  void imply_outlet();

  const Problem& problem_;
  expr::Axis normal_;
  bool is_upper_;
  std::vector<Term> equations_;
  std::vector<Term> conditions_;
  std::vector<expr::Real> slopes_;  // the coefficients of the first, then of the second
  std::vector<expr::Symbol> implied_;
};

}  // namespace tppinn::problem
