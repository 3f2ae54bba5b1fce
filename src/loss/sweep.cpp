#include "loss/sweep.hpp"

#include <algorithm>
#include <chrono>

namespace tppinn::loss {
namespace {

// A rank's work between two polls: about a second of one core, or of a GPU.
constexpr double core_flops_between_polls = 1e11;
constexpr double gpu_flops_between_polls = 1e13;
// What drawing a point and running its tapes take, in the flops that would take as long.
constexpr double point_overhead = 2e4;
// The grid on which the residual is probed has two cells for each point. A network with more
// weights than this has too few points for that to be cheap, and gets a quarter as many.
constexpr Index small_network = 5000;
constexpr Index fewest_cells = 1024;
constexpr Index most_cells = 8192;

std::optional<Sampler> probe_for(const compute::Device& device, const ResidualBlock& block,
                                 Index network_size) {
  const auto* drawn = std::get_if<DrawnPoints>(&block.points);
  if (drawn == nullptr || !drawn->follows_residual) return std::nullopt;
  return Sampler::one_per_cell(
      device, *drawn,
      std::min(std::max(2 * drawn->count, fewest_cells) / (network_size > small_network ? 4 : 1),
               most_cells));
}

}  // namespace

template <class T>
Sweep<T>::Sweep(const comm::Placement& placement, const network::Architecture& architecture,
                const std::vector<ResidualBlock>& all_blocks, Observer observing)
    : ranks(placement.ranks),
      device(placement.device),
      observer(std::move(observing)),
      patches(architecture.partition().count()),
      network_size(architecture.network_size()),
      my_patches(patches == 1 ? Range{0, 1} : ranks.share(patches)) {
  Index most_points = 1;
  for (const ResidualBlock& block : all_blocks) {
    all_points_ += static_cast<double>(block.point_count());
    if (!my_patches.contains(block.sites.patch)) continue;
    blocks.push_back({block.term,
                      block.interface,
                      {device, architecture, block.residuals, block.sites},
                      {device, block.points},
                      probe_for(device, block, network_size)});
    shape.make_room_for(blocks.back().formula);
    most_points = std::max(most_points, block.point_count());
  }
  std::ranges::stable_sort(blocks, {}, [](const Block& b) { return b.formula.sites.patch; });
  for (int* size : {&shape.channels, &shape.expressions})
    *size = static_cast<int>(ranks.max(*size));

  capacity =
      std::min(device.tile_points(shape.bytes_per_point(architecture, sizeof(T))),
               compute::round_up(compute::ceil_div(most_points, patches == 1 ? ranks.size() : 1),
                                 compute::granule));
  for (int n = 0; n < device.workers(); ++n)
    tiles_.emplace_back(device, architecture, shape, capacity);
  sums_ = device.scratch(device.workers(), (patches * term_count) + architecture.parameter_count(),
                         at::kDouble);
}

template <class T>
void Sweep<T>::for_each_slice(double cost, Index tile_points,
                              const std::function<void(std::span<const Task>)>& work) {
  const double flops =
      all_points_ * (point_overhead + (cost * static_cast<double>(network_size * shape.channels)));
  const Index working = patches == 1 ? ranks.size() : std::min<Index>(patches, ranks.size());
  const double each = device.is_cuda() ? gpu_flops_between_polls : core_flops_between_polls;
  const auto slices = static_cast<Index>(flops / (each * static_cast<double>(working))) + 1;

  sums_.zero_();
  for (Index slice = 0; slice < slices; ++slice) {
    observer.poll();
    tasks_.clear();
    for (const Block& block : blocks) {
      const Index count = block.sampler.count();
      const Range mine = (patches == 1 ? ranks.share(count) : Range{0, count}).piece(slice, slices);
      for (Index done = 0; done < mine.count; done += tile_points) {
        tasks_.push_back({&block, {mine.first + done, std::min(tile_points, mine.count - done)}});
      }
    }
    time_compute([&] { work(tasks_); });
  }
}

template <class T>
network::Tile<T>& Sweep<T>::load(int worker, const network::Formula& formula,
                                 const Sampler& sampler, Range points) {
  network::Tile<T>& tile = tiles_[worker];
  const Matrix<double> target = tile.begin(formula, points.count);
  device.backend<T>().launch(sampler.kernel<T>(points, target, tile.lanes()));
  tile.embed();
  return tile;
}

template <class T>
void Sweep<T>::add_squares(int worker, const Block& block, Matrix<T> residuals) const {
  double* sum = compute::view<double>(sums_).row(worker) +
                (block.formula.sites.patch * term_count) + static_cast<int>(block.term);
  device.backend<T>().add_products(residuals, residuals, {sum, 1, 1, 1});
}

template <class T>
Tensor Sweep<T>::projection(int worker) const {
  return sums_[worker].slice(0, patches * term_count);
}

template <class T>
Sums Sweep<T>::reduce(bool with_projection) const {
  const Index squares = patches * term_count;
  const Tensor parts = sums_.narrow(1, 0, with_projection ? sums_.size(1) : squares);
  const Tensor total = parts[0].clone();
  time_reduce([&] {
    for (int n = 1; n < device.workers(); ++n) total.add_(parts[n]);
    ranks.sum(total);
  });

  Sums sums{.by_patch = std::vector<double>(patches), .projection = total.slice(0, squares)};
  const std::vector<double> values = compute::to_vector(total.slice(0, 0, squares));
  for (Index n = 0; n < squares; ++n) {
    sums.terms[n % term_count] += values[n];
    sums.by_patch[n / term_count] += values[n];
  }
  return sums;
}

// Not a scope guard: a wait for a GPU that has failed throws, or never ends.
template <class T>
void Sweep<T>::time(const std::function<void()>& work, double* total) const {
  const auto start = std::chrono::steady_clock::now();
  work();
  if (total == nullptr) return;
  device.synchronize();
  *total += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

template class Sweep<float>;
template class Sweep<double>;

}  // namespace tppinn::loss
