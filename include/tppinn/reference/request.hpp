// What a reference solution is asked for, and the two that need no solving.
#pragma once

#include "tppinn/compute/tensor.hpp"
#include "tppinn/problem/grid.hpp"

namespace tppinn::reference {

using compute::Index;

/// Fields and derivatives on a grid. The answer is float64, [symbols, t, z, y, x], on the host.
struct Request {
  problem::Grid grid;
  std::vector<expr::Symbol> symbols;

  [[nodiscard]] std::array<Index, 1 + expr::axis_count> shape() const {
    const auto [nt, nz, ny, nx] = grid.shape();
    return {std::ssize(symbols), nt, nz, ny, nx};
  }
};

Tensor sample_exact(const problem::Problem& problem, const Request& request);

/// A solution on a grid of its own, laid out as `solution.h5` is. Faults are `InputError`s.
class ReferenceFile {
 public:
  explicit ReferenceFile(const problem::Problem& problem);

  /// The file's points within the domain, if they are evenly spaced from its lower end on.
  [[nodiscard]] std::optional<expr::Column> own_axis(expr::Axis axis) const;
  /// By polynomials through the eight nearest points along each axis: exact on the file's points.
  [[nodiscard]] Tensor sample(const Request& request) const;

 private:
  problem::Domain domain_;
  problem::Grid grid_;
  Tensor values_;  // [components, t, z, y, x]
};

}  // namespace tppinn::reference
