// What a problem's known functions do between any points that sample them: their jumps, short
// pulses and narrow peaks. These are found from the expressions, so nothing hangs on a point's
// luck.
//
// A feature is *hidden* in a cell if nearly all that a function varies there lies within an eighth
// of the cell. The eighths are Chebyshev's, narrower towards the faces as a patch's points are.
#pragma once

#include <bitset>

#include "tppinn/expr/enclosure.hpp"
#include "tppinn/problem/problem.hpp"

namespace tppinn::problem {

using Axes = std::bitset<expr::axis_count>;

class Features {
 public:
  /// Of the equations, the conditions and the initial data. The listed breaks count as jumps.
  explicit Features(const Problem& problem);
  /// Of the known parts of these expressions, which hold in `support`.
  Features(std::span<const expr::Real> expressions, const Box& support);

  /// Where something jumps or has a kink at a fixed coordinate, strictly inside the box.
  [[nodiscard]] std::vector<double> jumps(const Box& box, expr::Axis axis) const;
  /// The cuts, with more along `axes`: at the jumps, and then until no cell hides a feature, as far
  /// as `most` cells allow.
  [[nodiscard]] Cuts resolve(const Box& box, Cuts cuts, Axes axes, Index most) const;
  /// The latest end of the box in time that leaves no jump and no hidden pulse in its cells.
  [[nodiscard]] double clear_until(Box box, const Cuts& cuts) const;

 private:
  struct Jump {
    expr::Axis axis;
    double place;
    Box support;
  };
  /// A function whose variation may be confined to a small part of its support.
  struct Probe {
    expr::Enclosure enclosure;
    Box support;
    Axes axes;          // that it depends on
    double negligible;  // a variation

    [[nodiscard]] Axes hidden_in(const Box& cell) const;
  };
  /// By axis and strip.
  using Marks = std::array<std::vector<bool>, expr::axis_count>;

  void add(std::span<const expr::Real> expressions, const Box& support);
  void add_probe(expr::Real function, const Box& support, double negligible, double most_range);
  [[nodiscard]] Marks hiding(const Box& box, const Cuts& cuts) const;

  std::vector<Jump> jumps_;
  std::vector<Probe> probes_;
};

/// The cuts with `places` among them, each in place of any cut that would leave a sliver beside it.
std::vector<double> pin(const Interval& side, std::vector<double> cuts,
                        const std::vector<double>& places);

/// The cuts, with both ends.
std::vector<double> edges_of(const Interval& side, const std::vector<double>& cuts);

}  // namespace tppinn::problem
