#include "tppinn/loss/loss.hpp"

#include <ATen/ops/zeros.h>

#include "loss/gram_builder.hpp"

namespace tppinn::loss {
namespace {

// The share of adaptive points that is still spread evenly, so that no region goes unseen.
constexpr double even_share = 0.3;

template <class T>
class TiledLoss : public Loss {
 public:
  TiledLoss(const comm::Placement& placement, const network::Architecture& architecture,
            const std::vector<ResidualBlock>& blocks, Observer observer)
      : sweep_(placement, architecture, blocks, std::move(observer)),
        unknowns_(architecture.unknowns().outputs),
        interfaces_(lay_out_interfaces(blocks, sweep_.patches)) {
    for (int n = 0; n < sweep_.device.workers(); ++n) {
      residuals_.push_back(sweep_.scratch(3, sweep_.shape.expressions * sweep_.capacity));
      projections_.push_back(sweep_.projection(n).template data_ptr<double>());
    }
  }

  void resample(const Tensor& parameters, std::uint64_t draw) override {
    for (Block& block : sweep_.blocks) {
      block.sampler.set_draw(draw);
      if (!block.probe) continue;
      block.probe->set_draw(draw);
      const Tensor size = probe(block.formula, *block.probe, cast(parameters));
      const Tensor odds = size.div(size.mean()).mul(1 - even_share).add(even_share);
      block.sampler.set_odds(odds.nan_to_num(1).view(block.probe->shape()));
    }
  }

  void rewind() override {
    for (Block& block : sweep_.blocks) block.sampler.rewind();
  }

  Sums value(const Tensor& parameters) override {
    const Tensor weights = cast(parameters);
    for_each_tile(2, [&](int worker, Tile& tile, const Block& block, Matrix<T> rows) {
      tile.evaluate(data(weights), block.by_expression(rows));
      sweep_.add_squares(worker, block, rows.slice_rows(0, 1));
    });
    return sweep_.reduce(false);
  }

  Sums gradient(const Tensor& parameters) override {
    const Tensor weights = cast(parameters);
    for_each_tile(6, [&](int worker, Tile& tile, const Block& block, Matrix<T> rows) {
      tile.linearize(data(weights), block.by_expression(rows));
      sweep_.add_squares(worker, block, rows.slice_rows(0, 1));
      tile.add_gradient(data(weights), rows.slice_rows(0, 1), {1}, projections_[worker]);
    });
    return sweep_.reduce(true);
  }

  Tensor second_difference(const Tensor& parameters, const Tensor& ahead,
                           const Tensor& behind) override {
    const std::array weights{cast(parameters), cast(ahead, 1), cast(behind, 2)};
    for_each_tile(10, [&](int worker, Tile& tile, const Block& block, Matrix<T> rows) {
      for (const int n : {1, 2}) {
        tile.evaluate(data(weights[n]), block.by_expression(rows.slice_rows(n, 1)));
      }
      tile.linearize(data(weights[0]), block.by_expression(rows));
      tile.add_gradient(data(weights[0]), rows, {-2, 1, 1}, projections_[worker]);
    });
    return sweep_.reduce(true).projection;
  }

  Sums normal_equations(const Tensor& parameters) override {
    if (!gram_) gram_.emplace(sweep_, unknowns_, interfaces_);
    return gram_->build(data(cast(parameters)));
  }

 private:
  using Tile = network::Tile<T>;

  /// The parameters in precision T. A copy lasts until the next one in the same slot.
  Tensor cast(const Tensor& parameters, int slot = 0) {
    if constexpr (std::is_same_v<T, double>) return parameters;
    Tensor& copy = copies_.at(slot);
    if (!copy.defined()) copy = parameters.to(compute::scalar_type<T>);
    return copy.copy_(parameters);
  }
  static const T* data(const Tensor& weights) { return weights.const_data_ptr<T>(); }

  /// Calls `work(worker, its loaded tile, the block, three rows for its residuals)`. Which worker
  /// gets which tile is fixed, so that sums come out the same every time.
  template <class Work>
  void for_each_tile(double cost, const Work& work) {
    const int workers = sweep_.device.workers();
    sweep_.for_each_slice(cost, sweep_.capacity, [&](std::span<const Task> tasks) {
      sweep_.device.on_each_worker([&](int n) {
        for (std::size_t next = n; next < tasks.size(); next += workers) {
          const Task& task = tasks[next];
          const Block& block = *task.block;
          work(n, sweep_.load(n, block.formula, block.sampler, task.points), block,
               compute::view<T>(residuals_[n]).slice_columns(0, task.columns()));
        }
      });
    });
  }

  /// The residual's size at each of the sampler's points, on every rank.
  Tensor probe(const network::Formula& formula, const Sampler& sampler, const Tensor& weights) {
    const compute::Device& device = sweep_.device;
    const Index capacity = sweep_.capacity;
    const Range mine = sweep_.ranks.share(sampler.count());
    const Tensor squares = at::zeros({sampler.count()}, device.options());
    sweep_.time_compute([&] {
      const Tensor values =
          sweep_.scratch(formula.count, compute::round_up(mine.count, compute::granule));
      device.on_each_worker([&](int n) {
        for (Index done = n * capacity; done < mine.count; done += capacity * device.workers()) {
          Tile& tile = sweep_.load(n, formula, sampler,
                                   {mine.first + done, std::min(capacity, mine.count - done)});
          tile.evaluate(data(weights), compute::view<T>(values).slice_columns(done, tile.lanes()));
        }
      });
      squares.narrow(0, mine.first, mine.count)
          .copy_(values.narrow(1, 0, mine.count).to(at::kDouble).square().sum(0));
    });
    sweep_.time_reduce([&] { sweep_.ranks.sum(squares); });
    return squares.sqrt();
  }

  Sweep<T> sweep_;
  Index unknowns_;
  InterfaceRows interfaces_;
  std::array<Tensor, 3> copies_;
  std::vector<Tensor> residuals_;     // by worker
  std::vector<double*> projections_;  // by worker
  std::optional<GramBuilder<T>> gram_;
};

}  // namespace

std::unique_ptr<Loss> Loss::create(const comm::Placement& placement,
                                   const network::Architecture& architecture,
                                   const std::vector<ResidualBlock>& blocks,
                                   at::ScalarType precision, Observer observer) {
  if (precision == at::kFloat) {
    return std::make_unique<TiledLoss<float>>(placement, architecture, blocks, std::move(observer));
  }
  return std::make_unique<TiledLoss<double>>(placement, architecture, blocks, std::move(observer));
}

}  // namespace tppinn::loss
