#include "loss/sampler.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/zeros.h>

#include "tppinn/compute/random.hpp"

namespace tppinn::loss {
namespace {

Index count_of(const std::variant<DrawnPoints, StoredPoints>& points) {
  const auto* drawn = std::get_if<DrawnPoints>(&points);
  return drawn != nullptr ? drawn->count : std::get<StoredPoints>(points).count();
}

}  // namespace

Index ResidualBlock::point_count() const { return count_of(points); }

Sampler::Sampler(const compute::Device& device, std::variant<DrawnPoints, StoredPoints> points)
    : options_(device.options()), points_(std::move(points)) {
  if (auto* stored = std::get_if<StoredPoints>(&points_)) {
    stored->rows = stored->rows.to(options_).contiguous();
  }
}

Sampler Sampler::one_per_cell(const compute::Device& device, DrawnPoints points, Index cells) {
  // A stage is short: its fields have far more detail across space than along time.
  const auto dimensions = static_cast<double>(std::ranges::count_if(
      std::span(points.box).first(expr::T), [](auto& side) { return side.length() > 0; }));
  const auto size = static_cast<double>(cells);
  const double along_t = std::round(std::max(1.0, std::pow(size, 1 / (dimensions + 1)) / 4));
  std::array<Index, expr::axis_count> grid{1, 1, 1, std::llround(along_t)};
  for (int axis = 0; axis < dimensions; ++axis)
    grid[axis] = std::llround(std::pow(size / along_t, 1 / dimensions));
  points.count = grid[0] * grid[1] * grid[2] * grid[3];
  points.key = compute::derive_key(~points.key, 0);
  Sampler sampler(device, points);
  sampler.cells_ = grid;
  return sampler;
}

Index Sampler::count() const { return count_of(points_); }

void Sampler::rewind() {
  draw_ = 0;
  cells_.fill(1);
  cumulative_.reset();
}

void Sampler::set_odds(const Tensor& odds) {
  std::ranges::copy(odds.sizes(), cells_.rbegin());
  // Whole numbers below 2^53 add up exactly, so a GPU's running sum gives the same bits every time.
  const Tensor flat = odds.to(options_).flatten();
  const Tensor sums = flat.div(flat.sum()).mul_(0x1p52).round_().cumsum(0);
  cumulative_ = at::cat({at::zeros({1}, options_), sums.div(sums[-1])});
}

template <class T>
compute::Kernel<T> Sampler::kernel(comm::Range range, compute::Matrix<double> target,
                                   Index lanes) const {
  if (const auto* stored = std::get_if<StoredPoints>(&points_)) {
    const Index set = static_cast<Index>(draw_) % stored->sets;
    return compute::LoadPoints{.extent = {target.rows, lanes},
                               .points = target,
                               .stored = compute::view<double>(stored->rows),
                               .first = (set * stored->count()) + range.first,
                               .valid = range.count};
  }
  const auto& drawn = std::get<DrawnPoints>(points_);
  std::array<compute::Interval, compute::most_ranges> ranges{};
  std::ranges::copy(drawn.ranges, ranges.begin());
  return compute::DrawPoints{
      .extent = {1, lanes},
      .points = target,
      .first = range.first,
      .valid = range.count,
      .count = drawn.count,
      .key = compute::derive_key(drawn.key, draw_),
      .box = {drawn.box[0], drawn.box[1], drawn.box[2], drawn.box[3]},
      .weight = drawn.weight / static_cast<double>(drawn.count),
      .crowds_faces = drawn.crowds_faces,
      .cells = {cells_[0], cells_[1], cells_[2], cells_[3]},
      .cumulative = cumulative_.defined() ? cumulative_.const_data_ptr<double>() : nullptr,
      .ranges = {ranges[0], ranges[1], ranges[2], ranges[3]}};
}

template compute::Kernel<float> Sampler::kernel(comm::Range, compute::Matrix<double>, Index) const;
template compute::Kernel<double> Sampler::kernel(comm::Range, compute::Matrix<double>, Index) const;

Tensor draw_points(const compute::Device& device, const DrawnPoints& points, std::uint64_t draw,
                   const Tensor& odds) {
  Sampler sampler(device, points);
  sampler.set_draw(draw);
  if (odds.defined()) sampler.set_odds(odds);
  const Index lanes = compute::round_up(points.count, compute::granule);
  const Tensor rows =
      device.scratch(compute::PointData + std::ssize(points.ranges), lanes, at::kDouble);
  device.backend<double>().launch(
      sampler.kernel<double>({0, points.count}, compute::view<double>(rows), lanes));
  return rows.narrow(1, 0, points.count).cpu().contiguous();
}

}  // namespace tppinn::loss
