// A user's table of values as a function, which equations may hold and differentiate.
//
// It is the interpolating spline with de Boor's not-a-knot ends. Values and slopes come from the
// cubic one. Each further two derivatives come from one of two more degrees, up to nine, so that
// they too have a continuous slope.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "tppinn/expr/table.hpp"

namespace tppinn::expr {

class Spline {
 public:
  /// `Auto` is a spline, unless that would swing far beyond the values, as it does after a corner.
  enum class Interpolation : std::uint8_t { Auto, Smooth, Linear };
  using Packed = std::shared_ptr<const std::vector<double>>;
  using Box = std::array<std::pair<double, double>, 3>;

  /// For messages.
  struct Names {
    std::string function, file;
    std::vector<std::string> arguments;
  };

  Spline(Table table, Interpolation interpolation, Names names);

  [[nodiscard]] const Names& names() const { return names_; }
  [[nodiscard]] bool is_linear() const { return is_linear_; }
  /// The spline that these derivatives are taken of, as `spline_sum` reads it.
  [[nodiscard]] Packed packed(const Table::Orders& orders) const;
  [[nodiscard]] double at(const std::array<double, 3>& place,
                          const Table::Orders& orders = {}) const;

  /// Says what is wrong if an argument's values go beyond the table by more than `slack` of its
  /// range; or else is empty.
  [[nodiscard]] std::string overreach(int argument, std::pair<double, double> values,
                                      double slack) const;
  /// The least and the largest value at a box's corners and at the nodes in it.
  [[nodiscard]] std::pair<double, double> range(const Box& box) const;
  /// Where straight lines along an argument meet at a marked angle. None if there are hundreds.
  [[nodiscard]] std::vector<double> corners(int argument) const;

 private:
  [[nodiscard]] Packed fit(int degree) const;
  [[nodiscard]] bool overshoots(const Packed& spline) const;

  Table table_;
  Names names_;
  double spread_;  // of the values
  bool is_linear_;
  mutable std::mutex mutex_;
  mutable std::map<int, Packed> by_degree_;
};

}  // namespace tppinn::expr
