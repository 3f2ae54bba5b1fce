// Puts a block's points into tiles.
#pragma once

#include "tppinn/comm/communicator.hpp"
#include "tppinn/loss/block.hpp"

namespace tppinn::loss {

class Sampler {
 public:
  Sampler(const compute::Device& device, std::variant<DrawnPoints, StoredPoints> points);

  /// One point in each cell of a grid of about `cells` cells, in the grid's order.
  static Sampler one_per_cell(const compute::Device& device, DrawnPoints points, Index cells);

  [[nodiscard]] Index count() const;
  /// The grid's shape, as [t, z, y, x].
  [[nodiscard]] std::array<Index, expr::axis_count> shape() const {
    return {cells_[3], cells_[2], cells_[1], cells_[0]};
  }

  void set_draw(std::uint64_t draw) { draw_ = draw; }
  /// Draw 0, spread evenly.
  void rewind();
  /// Draws each cell of a grid [t, z, y, x] in proportion to its odds.
  void set_odds(const Tensor& odds);

  /// The kernel that writes `range` of the points to the first `lanes` columns of `target`.
  template <class T>
  [[nodiscard]] compute::Kernel<T> kernel(comm::Range range, compute::Matrix<double> target,
                                          Index lanes) const;

 private:
  at::TensorOptions options_;
  std::variant<DrawnPoints, StoredPoints> points_;
  std::uint64_t draw_ = 0;
  std::array<Index, expr::axis_count> cells_{1, 1, 1, 1};
  Tensor cumulative_;
};

}  // namespace tppinn::loss
