#include "tppinn/loss/loss.hpp"

#include <ATen/ops/empty.h>
#include <ATen/ops/zeros.h>

#include <chrono>

#include "loss/sampler.hpp"
#include "tppinn/network/tile.hpp"

namespace tppinn::loss {
namespace {

using comm::Range;
using compute::Matrix;

// A rank's work between two polls: about a second of one core.
constexpr double flops_between_polls = 1e11;
// What drawing a point and running its tapes take, in the flops that would take as long.
constexpr double point_overhead = 2e4;
// Jacobian columns to gather before their products are added to the Gram matrix. Fewer would
// spend more time in reading that matrix than in arithmetic.
constexpr Index panel_bytes_per_row = 2048;
// The grid on which the residual is probed.
constexpr Index cells_per_point = 2;
constexpr Index fewest_cells = 1024;
constexpr Index most_cells = 32768;
// The share of adaptive points that is still spread evenly, so that no region goes unseen.
constexpr double even_share = 0.3;

/// Adds its own lifetime to a total, if there is one.
class Stopwatch {
 public:
  Stopwatch(const compute::Device& device, double* total) : device_(device), total_(total) {}
  Stopwatch(const Stopwatch&) = delete;
  Stopwatch& operator=(const Stopwatch&) = delete;
  ~Stopwatch() {
    if (total_ == nullptr) return;
    device_.synchronize();
    *total_ += std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  const compute::Device& device_;
  double* total_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

struct Block {
  Term term;
  network::Formula formula;
  Sampler sampler;
  std::optional<Sampler> probe;  // where to look at the residual, if the points follow it
};

template <class T>
class TiledLoss : public Loss {
 public:
  TiledLoss(const comm::Placement& placement, network::Architecture architecture,
            const std::vector<ResidualBlock>& blocks, Observer observer)
      : ranks_(placement.ranks),
        device_(placement.device),
        backend_(device_.backend<T>()),
        observer_(std::move(observer)),
        architecture_(std::move(architecture)),
        parameter_count_(architecture_.parameter_count()) {
    Index most_points = 1;
    for (const ResidualBlock& block : blocks) {
      blocks_.push_back({block.term,
                         {device_, architecture_.chart, block.residuals, block.site_shift},
                         {device_, block.points},
                         std::nullopt});
      if (const auto* drawn = std::get_if<DrawnPoints>(&block.points);
          drawn != nullptr && drawn->follows_residual) {
        blocks_.back().probe = Sampler::one_per_cell(
            device_, *drawn, std::clamp(cells_per_point * drawn->count, fewest_cells, most_cells));
      }
      shape_.make_room_for(blocks_.back().formula);
      most_points = std::max(most_points, block.point_count());
    }
    capacity_ = std::min(
        device_.tile_points(shape_.bytes_per_point(architecture_, sizeof(T))),
        compute::round_up(compute::ceil_div(most_points, ranks_.size()), compute::granule));
    for (int n = 0; n < device_.workers(); ++n) {
      workers_.push_back({.tile = {device_, architecture_, shape_, capacity_},
                          .residuals = scratch(3, shape_.expressions * capacity_)});
    }
    partial_sums_ = device_.scratch(device_.workers(), term_count + parameter_count_, at::kDouble);
  }

  void resample(const Tensor& parameters, std::uint64_t draw) override {
    for (Block& block : blocks_) {
      block.sampler.set_draw(draw);
      if (!block.probe) continue;
      block.probe->set_draw(draw);
      const Tensor size = probe(block.formula, *block.probe, cast(parameters));
      const Tensor odds = size.div(size.mean()).mul(1 - even_share).add(even_share);
      block.sampler.set_odds(odds.nan_to_num(1).view(block.probe->shape()));
    }
  }

  Sums value(const Tensor& parameters) override {
    const Tensor weights = cast(parameters);
    sweep(2, [&](Worker& worker, const Block& block, double* sums) {
      worker.tile.evaluate(data(weights), worker.values(block, 0));
      add_squares(worker.row(block, 0), block, sums);
    });
    return reduce(0);
  }

  Sums gradient(const Tensor& parameters) override {
    const Tensor weights = cast(parameters);
    sweep(6, [&](Worker& worker, const Block& block, double* sums) {
      worker.tile.linearize(data(weights), worker.values(block, 0));
      add_squares(worker.row(block, 0), block, sums);
      worker.tile.add_gradient(data(weights), worker.row(block, 0), {1}, sums + term_count);
    });
    return reduce(parameter_count_);
  }

  Tensor bend(const Tensor& parameters, const Tensor& ahead, const Tensor& behind) override {
    const std::array weights{cast(parameters), cast(ahead), cast(behind)};
    sweep(10, [&](Worker& worker, const Block& block, double* sums) {
      worker.tile.evaluate(data(weights[1]), worker.values(block, 1));
      worker.tile.evaluate(data(weights[2]), worker.values(block, 2));
      worker.tile.linearize(data(weights[0]), worker.values(block, 0));
      Matrix<T> all_three = worker.row(block, 0);
      all_three.rows = 3;
      worker.tile.add_gradient(data(weights[0]), all_three, {-2, 1, 1}, sums + term_count);
    });
    return reduce(parameter_count_).projection;
  }

  // The residuals are one more row under J', so one product gives J'J and J'r.
  Sums normal_equations(const Tensor& parameters) override {
    const Tensor weights = cast(parameters);
    prepare_gram();
    const double cost =
        static_cast<double>(parameter_count_ * shape_.expressions) / shape_.channels;
    for_each_slice(cost, gram_capacity_, [&](std::span<const Task> tasks) {
      while (!tasks.empty()) tasks = tasks.subspan(add_to_gram(weights, tasks));
    });

    Sums sums = reduce(0);
    reduce_gram();
    sums.projection = gram_[parameter_count_].narrow(0, 0, parameter_count_).clone();
    sums.gram = gram_.narrow(0, 0, parameter_count_).narrow(1, 0, parameter_count_);
    return sums;
  }

 private:
  struct Task {
    const Block* block;
    Range points;

    [[nodiscard]] Index columns() const {
      return block->formula.count * compute::round_up(points.count, compute::granule);
    }
  };

  struct Worker {
    network::Tile<T> tile;
    Tensor residuals;  // a row for each set of weights that `bend` tries
    Tensor panel{};    // [parameters + 1, columns]: J' above r'
    std::span<const Task> tasks{};
    Index filled = 0;  // columns of the panel

    [[nodiscard]] Matrix<T> row(const Block& block, Index n) const {
      return compute::view<T>(residuals).slice_rows(n, 1).slice_columns(
          0, block.formula.count * tile.lanes());
    }
    [[nodiscard]] Matrix<T> values(const Block& block, Index n) const {
      return by_expression(row(block, n), block);
    }
  };

  /// One row that holds each expression's lanes in turn, as a row for each expression.
  static Matrix<T> by_expression(Matrix<T> row, const Block& block) {
    const Index lanes = row.columns / block.formula.count;
    return {row.data, block.formula.count, lanes, lanes};
  }

  static Tensor cast(const Tensor& parameters) { return parameters.to(compute::scalar_type<T>); }
  static const T* data(const Tensor& weights) { return weights.const_data_ptr<T>(); }
  [[nodiscard]] Tensor scratch(Index rows, Index columns) const {
    return device_.scratch(rows, columns, compute::scalar_type<T>);
  }
  [[nodiscard]] double* sums_of(int worker) const {
    return compute::view<double>(partial_sums_).row(worker);
  }

  void load(network::Tile<T>& tile, const network::Formula& formula, const Sampler& sampler,
            Range points) const {
    const Matrix<double> target = tile.begin(formula, points.count);
    backend_.launch(sampler.kernel<T>(points, target, tile.lanes()));
    tile.embed();
  }

  void add_squares(Matrix<T> residuals, const Block& block, double* sums) const {
    backend_.add_products(residuals, residuals, {sums + static_cast<int>(block.term), 1, 1, 1});
  }

  /// Cuts this rank's points into tiles, and those into slices with a poll before each. `cost` is
  /// in flops for each parameter, point and channel; every rank gets the same number of slices.
  template <class Work>
  void for_each_slice(double cost, Index capacity, const Work& work) {
    double flops = 0;
    for (const Block& block : blocks_) {
      flops += (point_overhead + (cost * static_cast<double>(parameter_count_ * shape_.channels))) *
               static_cast<double>(block.sampler.count());
    }
    const auto slices = static_cast<Index>(flops / (flops_between_polls * ranks_.size())) + 1;

    partial_sums_.zero_();
    for (Index slice = 0; slice < slices; ++slice) {
      observer_.poll();
      const Stopwatch stopwatch(device_, observer_.compute_seconds);
      tasks_.clear();
      for (const Block& block : blocks_) {
        const Range mine = ranks_.share(block.sampler.count()).piece(slice, slices);
        for (Index done = 0; done < mine.count; done += capacity) {
          tasks_.push_back({&block, {mine.first + done, std::min(capacity, mine.count - done)}});
        }
      }
      work(tasks_);
    }
  }

  /// Calls `work(worker, block, its sums)` for each tile. Which worker gets which tile is fixed,
  /// so that sums come out the same every time.
  template <class Work>
  void sweep(double cost, const Work& work) {
    for_each_slice(cost, capacity_, [&](std::span<const Task> tasks) {
      device_.on_each_worker([&](int n) {
        for (std::size_t next = n; next < tasks.size(); next += workers_.size()) {
          const Block& block = *tasks[next].block;
          load(workers_[n].tile, block.formula, block.sampler, tasks[next].points);
          work(workers_[n], block, sums_of(n));
        }
      });
    });
  }

  /// Adds up the workers' and the ranks' terms, and `count` sums after them.
  Sums reduce(Index count) {
    const Stopwatch stopwatch(device_, observer_.reduce_seconds);
    const Tensor total = partial_sums_[0].narrow(0, 0, term_count + count).clone();
    for (int n = 1; n < device_.workers(); ++n) {
      total.add_(partial_sums_[n].narrow(0, 0, term_count + count));
    }
    ranks_.sum(total);
    Sums sums{.projection = total.narrow(0, term_count, count)};
    std::ranges::copy(compute::to_vector(total.narrow(0, 0, term_count)), sums.terms.begin());
    return sums;
  }

  void prepare_gram() {
    const Stopwatch stopwatch(device_, observer_.compute_seconds);
    const Index size = parameter_count_ + 1;
    if (!gram_.defined()) {
      gram_ = device_.scratch(size, size, at::kDouble);
      gram_capacity_ =
          std::min(capacity_, device_.tile_points(size * shape_.expressions * sizeof(T)));
      const Index columns =
          std::max<Index>(shape_.expressions * gram_capacity_, panel_bytes_per_row / sizeof(T));
      for (Worker& worker : workers_) worker.panel = scratch(size, columns);
      if (ranks_.size() > 1) triangle_ = at::empty({size * (size + 1) / 2}, device_.options());
    }
    gram_.zero_();
  }

  /// Each worker fills its panel from the next tasks; then all share out the panels' products.
  /// Returns how many tasks that took.
  std::size_t add_to_gram(const Tensor& weights, std::span<const Task> tasks) {
    const std::size_t fair_share = compute::ceil_div(std::ssize(tasks), std::ssize(workers_));
    std::size_t taken = 0;
    for (Worker& worker : workers_) {
      const std::size_t first = taken;
      for (worker.filled = 0; taken < std::min(tasks.size(), first + fair_share); ++taken) {
        if (worker.filled + tasks[taken].columns() > worker.panel.size(1)) break;
        worker.filled += tasks[taken].columns();
      }
      worker.tasks = tasks.subspan(first, taken - first);
    }

    device_.on_each_worker([&](int n) {
      Worker& worker = workers_[n];
      Index column = 0;
      for (const Task& task : worker.tasks) {
        const Matrix<T> columns =
            compute::view<T>(worker.panel).slice_columns(column, task.columns());
        const Matrix<T> residuals = columns.slice_rows(parameter_count_, 1);
        load(worker.tile, task.block->formula, task.block->sampler, task.points);
        worker.tile.linearize(data(weights), by_expression(residuals, *task.block));
        add_squares(residuals, *task.block, sums_of(n));
        worker.tile.write_jacobian(data(weights), columns);
        column += task.columns();
      }
    });
    device_.on_each_worker([&](int n) {
      for (const Worker& worker : workers_) {
        if (worker.filled == 0) continue;
        backend_.add_gram(compute::view<T>(worker.panel).slice_columns(0, worker.filled),
                          compute::view<double>(gram_), n, device_.workers());
      }
    });
    return taken;
  }

  void reduce_gram() {
    if (ranks_.size() == 1) return;
    const Stopwatch stopwatch(device_, observer_.reduce_seconds);
    compute::PackTriangle copy{
        .extent = {gram_.size(0), compute::round_up(gram_.size(0), compute::granule)},
        .square = compute::view<double>(gram_),
        .packed = triangle_.data_ptr<double>(),
        .unpack = false};
    backend_.launch(copy);
    ranks_.sum(triangle_);
    copy.unpack = true;
    backend_.launch(copy);
  }

  /// The residual's size at each of the sampler's points, on every rank.
  Tensor probe(const network::Formula& formula, const Sampler& sampler, const Tensor& weights) {
    const Range mine = ranks_.share(sampler.count());
    const Tensor squares = at::zeros({sampler.count()}, device_.options());
    {
      const Stopwatch stopwatch(device_, observer_.compute_seconds);
      const Tensor values = scratch(formula.count, compute::round_up(mine.count, compute::granule));
      device_.on_each_worker([&](int n) {
        network::Tile<T>& tile = workers_[n].tile;
        for (Index done = n * capacity_; done < mine.count; done += capacity_ * device_.workers()) {
          load(tile, formula, sampler, {mine.first + done, std::min(capacity_, mine.count - done)});
          tile.evaluate(data(weights), compute::view<T>(values).slice_columns(done, tile.lanes()));
        }
      });
      squares.narrow(0, mine.first, mine.count)
          .copy_(values.narrow(1, 0, mine.count).to(at::kDouble).square().sum(0));
    }
    const Stopwatch stopwatch(device_, observer_.reduce_seconds);
    ranks_.sum(squares);
    return squares.sqrt();
  }

  comm::Communicator ranks_;
  compute::Device device_;
  const compute::Backend<T>& backend_;
  Observer observer_;
  network::Architecture architecture_;
  Index parameter_count_;
  std::vector<Block> blocks_;
  network::TileShape shape_;
  Index capacity_ = 0;       // points in a tile
  Index gram_capacity_ = 0;  // the same, when their Jacobian rows must fit too
  std::vector<Worker> workers_;
  std::vector<Task> tasks_;
  Tensor partial_sums_;  // [workers, terms + parameters]
  Tensor gram_;
  Tensor triangle_;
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
