#include "loss/gram_builder.hpp"

#include <ATen/ops/empty.h>
#include <ATen/ops/zeros.h>

#include <algorithm>
#include <ranges>

namespace tppinn::loss {
namespace {

// Jacobian columns to gather before their products are added to the Gram matrix. Fewer would
// spend more time in reading that matrix than in arithmetic.
constexpr Index panel_bytes_per_row = 2048;

/// The rows of a patch's interfaces that are numbered below `number`.
Index rows_before(const std::map<Index, Range>& interfaces, Index number) {
  Index rows = 0;
  for (const auto& [interface, range] : interfaces) rows += interface < number ? range.count : 0;
  return rows;
}

}  // namespace

InterfaceRows lay_out_interfaces(const std::vector<ResidualBlock>& blocks, Index patches) {
  auto spanning =
      blocks | std::views::filter([](auto& b) { return b.sites.other != b.sites.patch; });
  std::map<Index, Range> all;
  for (const ResidualBlock& block : spanning) {
    all[block.interface].count = std::ssize(block.residuals) * block.point_count();
  }
  Index next = 0;
  for (Range& rows : std::views::values(all)) rows.first = std::exchange(next, next + rows.count);
  InterfaceRows interfaces(patches);
  for (const ResidualBlock& block : spanning)
    interfaces[block.sites.patch][block.interface] = all[block.interface];
  return interfaces;
}

template <class T>
GramBuilder<T>::GramBuilder(Sweep<T>& sweep, Index unknowns, InterfaceRows interfaces)
    : sweep_(sweep),
      interfaces_(std::move(interfaces)),
      size_(sweep.network_size + unknowns),
      capacity_(std::min(sweep.capacity, sweep.device.tile_points(
                                             (size_ + 1) * sweep.shape.expressions * sizeof(T)))) {
  const compute::Device& device = sweep.device;
  const Index mine = sweep.my_patches.count;
  const Index side = size_ + 1;
  products_ = device.scratch(mine * side, side, at::kDouble).unflatten(0, {mine, side});
  const Index columns =
      std::max<Index>(sweep.shape.expressions * capacity_, panel_bytes_per_row / sizeof(T));
  for (int n = 0; n < device.workers(); ++n) panels_.push_back(sweep.scratch(side, columns));

  Index most_rows = 0;
  for (const auto& of_patch : interfaces_) {
    most_rows = std::max(most_rows, rows_before(of_patch, std::numeric_limits<Index>::max()));
  }
  interface_rows_ = at::zeros({mine, sweep.network_size, most_rows}, device.options());
  if (sweep.patches == 1 && sweep.ranks.size() > 1) {
    triangle_ = at::empty({side * (side + 1) / 2}, device.options());
  }
}

template <class T>
Sums GramBuilder<T>::build(const T* weights) {
  const bool is_whole = sweep_.patches == 1;
  sweep_.time_compute([&] { products_.zero_(); });
  const double cost = static_cast<double>(size_ * sweep_.shape.expressions) / sweep_.shape.channels;
  sweep_.for_each_slice(cost, capacity_, [&](std::span<const Task> tasks) {
    is_whole ? add_to_whole(weights, tasks) : add_to_patches(weights, tasks);
  });
  return is_whole ? finish_whole() : finish_patches();
}

template <class T>
std::span<const Task> GramBuilder<T>::panelful(std::span<const Task> tasks) const {
  std::size_t count = 0;
  for (Index filled = 0; count < tasks.size(); ++count) {
    filled += tasks[count].columns();
    if (filled > panels_.front().size(1)) break;
  }
  return tasks.first(count);
}

template <class T>
Matrix<T> GramBuilder<T>::fill(int worker, const T* weights, std::span<const Task> tasks) {
  const Matrix<T> panel = compute::view<T>(panels_[worker]);
  Index filled = 0;
  for (const Task& task : tasks) {
    const Block& block = *task.block;
    const Matrix<T> columns = panel.slice_columns(filled, task.columns());
    const Matrix<T> residuals = columns.slice_rows(size_, 1);
    network::Tile<T>& tile = sweep_.load(worker, block.formula, block.sampler, task.points);
    tile.linearize(weights, block.by_expression(residuals));
    sweep_.add_squares(worker, block, residuals);
    tile.write_jacobian(weights, columns);
    if (block.formula.spans_patches()) {
      keep_interface_rows(panels_[worker].narrow(1, filled, task.columns()), task);
    }
    filled += task.columns();
  }
  return panel.slice_columns(0, filled);
}

template <class T>
void GramBuilder<T>::keep_interface_rows(const Tensor& columns, const Task& task) const {
  const Index expressions = task.block->formula.count;
  const auto& interfaces = interfaces_[task.patch()];
  interface_rows_[task.patch() - sweep_.my_patches.first]
      .narrow(1, rows_before(interfaces, task.block->interface),
              interfaces.at(task.block->interface).count)
      .unflatten(1, {expressions, -1})
      .narrow(2, task.points.first, task.points.count)
      .copy_(columns.narrow(0, 0, sweep_.network_size)
                 .unflatten(1, {expressions, -1})
                 .narrow(2, 0, task.points.count));
}

// Each worker fills its panel from the next tasks; then all share out the panels' products.
template <class T>
void GramBuilder<T>::add_to_whole(const T* weights, std::span<const Task> tasks) {
  const compute::Device& device = sweep_.device;
  const Matrix<double> gram = compute::view<double>(products_[0]);
  std::vector<std::span<const Task>> shares(device.workers());
  std::vector<Matrix<T>> filled(device.workers());
  while (!tasks.empty()) {
    const std::size_t fair_share = compute::ceil_div(std::ssize(tasks), device.workers());
    for (auto& share : shares) {
      share = panelful(tasks.first(std::min(fair_share, tasks.size())));
      tasks = tasks.subspan(share.size());
    }
    device.on_each_worker([&](int n) { filled[n] = fill(n, weights, shares[n]); });
    device.on_each_worker([&](int n) {
      for (const Matrix<T>& panel : filled) {
        if (panel.columns > 0) device.backend<T>().add_gram(panel, gram, n, device.workers());
      }
    });
  }
}

template <class T>
void GramBuilder<T>::add_to_patches(const T* weights, std::span<const Task> tasks) {
  const compute::Device& device = sweep_.device;
  device.on_each_worker([&](int worker) {
    for (Index n = worker; n < sweep_.my_patches.count; n += device.workers()) {
      const Matrix<double> gram = compute::view<double>(products_[n]);
      for (std::span<const Task> rest =
               std::ranges::equal_range(tasks, sweep_.my_patches.first + n, {}, &Task::patch);
           !rest.empty(); rest = rest.subspan(panelful(rest).size())) {
        device.backend<T>().add_gram(fill(worker, weights, panelful(rest)), gram, 0, 1);
      }
    }
  });
}

template <class T>
Sums GramBuilder<T>::finish_whole() {
  Sums sums = sweep_.reduce(false);
  const Tensor gram = products_[0];
  if (triangle_.defined()) {
    compute::PackTriangle copy{
        .extent = {size_ + 1, compute::round_up(size_ + 1, compute::granule)},
        .square = compute::view<double>(gram),
        .packed = triangle_.data_ptr<double>(),
        .unpack = false};
    const compute::Backend<T>& backend = sweep_.device.template backend<T>();
    sweep_.time_reduce([&] {
      backend.launch(copy);
      sweep_.ranks.sum(triangle_);
      copy.unpack = true;
      backend.launch(copy);
    });
  }
  sums.projection = gram[size_].narrow(0, 0, size_).clone();
  sums.gram.whole = gram.narrow(0, 0, size_).narrow(1, 0, size_);
  return sums;
}

template <class T>
Sums GramBuilder<T>::finish_patches() {
  const Range mine = sweep_.my_patches;
  const Index own = sweep_.network_size;
  const Tensor last_rows = products_.select(1, size_);
  const Tensor projection = sweep_.projection(0);
  projection.narrow(0, mine.first * own, mine.count * own)
      .view({mine.count, own})
      .copy_(last_rows.slice(1, 0, own));
  projection.slice(0, sweep_.patches * own).copy_(last_rows.slice(1, own, size_).sum(0));

  Sums sums = sweep_.reduce(true);
  PatchedGram& gram = sums.gram.patched.emplace();
  for (const auto& of_patch : interfaces_) {
    const auto ranges = std::views::values(of_patch);
    gram.interfaces.emplace_back(ranges.begin(), ranges.end());
  }
  gram.mine = mine;
  gram.products = products_.narrow(1, 0, size_).narrow(2, 0, size_);
  gram.interface_rows = interface_rows_;
  return sums;
}

template class GramBuilder<float>;
template class GramBuilder<double>;

}  // namespace tppinn::loss
