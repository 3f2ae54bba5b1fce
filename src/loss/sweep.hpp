// Passes of this rank's points through the network, a tile at a time, and the sums that they make.
#pragma once

#include "loss/sampler.hpp"
#include "tppinn/loss/loss.hpp"
#include "tppinn/network/tile.hpp"

namespace tppinn::loss {

using comm::Range;
using compute::Matrix;

struct Block {
  Term term;
  Index interface;
  network::Formula formula;
  Sampler sampler;
  std::optional<Sampler> probe;  // where to look at the residual, if the points follow it

  /// One row that holds each expression's lanes in turn, as a row for each expression.
  template <class T>
  [[nodiscard]] Matrix<T> by_expression(Matrix<T> row) const {
    const Index lanes = row.columns / formula.count;
    return {row.data, formula.count, lanes, lanes};
  }
};

/// One tile's work.
struct Task {
  const Block* block;
  Range points;

  [[nodiscard]] Index patch() const { return block->formula.sites.patch; }
  [[nodiscard]] Index columns() const {
    return block->formula.count * compute::round_up(points.count, compute::granule);
  }
};

template <class T>
class Sweep {
 public:
  /// Collective.
  Sweep(const comm::Placement& placement, const network::Architecture& architecture,
        const std::vector<ResidualBlock>& all_blocks, Observer observing);

  /// Zeroes the sums, cuts this rank's points into tiles of at most `tile_points`, in the order of
  /// their patches, and gives `work` a slice of them after each poll. `cost` is in flops for each
  /// parameter, point and channel; every rank gets the same number of slices.
  void for_each_slice(double cost, Index tile_points,
                      const std::function<void(std::span<const Task>)>& work);

  /// The worker's tile, with the points in it.
  network::Tile<T>& load(int worker, const network::Formula& formula, const Sampler& sampler,
                         Range points);
  void add_squares(int worker, const Block& block, Matrix<T> residuals) const;
  /// The worker's part of J'r.
  [[nodiscard]] Tensor projection(int worker) const;
  /// Adds up the workers' and the ranks' sums.
  [[nodiscard]] Sums reduce(bool with_projection) const;

  /// Each runs `work`, and adds the time until the device has done it to the observer's total.
  void time_compute(const std::function<void()>& work) const {
    time(work, observer.compute_seconds);
  }
  void time_reduce(const std::function<void()>& work) const { time(work, observer.reduce_seconds); }
  [[nodiscard]] Tensor scratch(Index rows, Index columns) const {
    return device.scratch(rows, columns, compute::scalar_type<T>);
  }

  comm::Communicator ranks;
  compute::Device device;
  Observer observer;
  Index patches;
  Index network_size;
  Range my_patches;
  std::vector<Block> blocks;  ///< of those patches
  network::TileShape shape;
  Index capacity = 0;  ///< points in a tile

 private:
  void time(const std::function<void()>& work, double* total) const;

  double all_points_ = 0;
  std::vector<network::Tile<T>> tiles_;
  std::vector<Task> tasks_;
  Tensor sums_;  // [workers, each patch's terms and then J'r]
};

}  // namespace tppinn::loss
