#include "reference/spectral/fourier.hpp"

#include <ATen/Parallel.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/zeros.h>

#include <algorithm>
#include <bit>
#include <numbers>

#include "reference/spectral/launch.hpp"

namespace tppinn::reference {
namespace {

constexpr double two_pi = 2 * std::numbers::pi;
// Rows are sorted into parcels while they are still in a core's cache, which holds so many points.
constexpr Index cached_points = 1 << 14;

Index divided_rows(Points points) {
  if (points[1] > 1) return points[points[2] > 1 ? 2 : 1];
  return Index{1} << (std::countr_zero(static_cast<std::uint64_t>(points[0])) / 2);
}

Tensor counting(comm::Range range) { return at::arange(range.first, range.end(), at::kDouble); }

}  // namespace

Index Fourier::most_ranks(Points points) {
  const Index rows = divided_rows(points);
  return std::min(rows, (total(points) / rows / 2) + 1);
}

Fourier::Fourier(const problem::Domain& domain, Points points, comm::Communicator ranks,
                 at::Device place)
    : domain_(domain),
      ranks_(std::move(ranks)),
      points_(points),
      rows_(points[1] == 1 && ranks_.size() == 1 ? 1 : divided_rows(points)),
      length_(total(points) / rows_),
      line_(std::min(length_, points[0])),
      columns_(length_ / line_ * ((line_ / 2) + 1)),
      width_(compute::ceil_div(columns_, ranks_.size()) | 1) {
  if (ranks_.size() == 1) return;
  const comm::Range mine = ranks_.share(rows_);
  const Index padded = ranks_.size() * width_;
  const Index cached = at::get_num_threads() * compute::ceil_div(cached_points, length_);
  buffer_ = new_view({place.is_cuda() ? mine.count : std::min(mine.count, cached), padded},
                     at::kComplexDouble, place);
  parcels_ = new_view({ranks_.size(), mine.count * width_}, at::kComplexDouble, place);
  if (points[1] > 1) return;
  const c10::complex<double> turn(0, -two_pi / static_cast<double>(points[0]));
  twiddles_ = counting(mine).unsqueeze(1).mul(counting({0, padded})).mul(turn).exp().to(place);
}

Tensor Fourier::by_axis(const Tensor& within, const Tensor& across, Index first,
                        std::array<Index, 2> steps) const {
  Tensor all = at::zeros({expr::T, across.numel(), within.numel()}, at::kDouble);
  const int last = domain_.dimensions() - 1;
  all[0].add_(within.remainder(first), last == 0 ? steps[0] : 1);
  all[1].add_(within.div(first, "floor"));
  all[last].add_(across.unsqueeze(1), last == 0 ? steps[1] : 1);
  return all.flatten(1);
}

Tensor Fourier::coordinates() const {
  Tensor all = by_axis(counting({0, length_}), counting(ranks_.share(rows_)), line_, {rows_, 1});
  for (const expr::Axis axis : domain_.space_axes()) {
    const problem::Interval side = domain_.box[axis];
    all[axis].mul_(side.length()).div_(points_[axis]).add_(side.lower);
  }
  return all;
}

// Padding repeats column zero.
Tensor Fourier::my_columns() const {
  const Tensor columns = counting({ranks_.rank() * width_, width_});
  return columns.mul(columns.lt(columns_));
}

Tensor Fourier::indices() const {
  Tensor all = by_axis(my_columns(), counting({0, rows_}), (line_ / 2) + 1, {1, length_});
  // 0, 1, ..., n/2, -n/2 + 1, ..., -1.
  for (const expr::Axis axis : domain_.space_axes())
    all[axis].sub_(all[axis].gt(points_[axis] / 2).to(at::kDouble), points_[axis]);
  return all;
}

Tensor Fourier::wavenumbers() const {
  Tensor all = indices();
  for (const expr::Axis axis : domain_.space_axes())
    all[axis].mul_(two_pi / domain_.box[axis].length());
  return all;
}

Tensor Fourier::normalization() const {
  const Tensor all = indices();
  Tensor is_kept = counting({ranks_.rank() * width_, width_}).lt(columns_).repeat(rows_);
  for (const expr::Axis axis : domain_.space_axes())
    is_kept.logical_and_(all[axis].ne(points_[axis] / 2));
  return is_kept.to(at::kDouble).div_(total(points_));
}

Tensor Fourier::multiplicity() const {
  const Tensor along = my_columns().remainder((line_ / 2) + 1);
  return along.remainder(line_ / 2).ne(0).to(at::kDouble).add_(1).repeat(rows_);
}

void Fourier::plan_rows(const Tensor& values, const Tensor& spectrum, Direction direction,
                        std::vector<Plan>& passes) const {
  const auto transform = [&](const Tensor& rows, const Tensor& padded) {
    const Tensor kept = padded.narrow(1, 0, columns_);
    passes.push_back(length_ == line_
                         ? plan_transform(rows, kept, direction)
                         : plan_transform(rows.unflatten(1, {-1, line_}),
                                          kept.unflatten(1, {length_ / line_, -1}), direction));
  };
  if (ranks_.size() == 1) {
    transform(values, spectrum);
    return;
  }

  const comm::Range mine = ranks_.share(rows_);
  for (Index first = 0; first < mine.count; first += buffer_.size(0)) {
    const Index count = std::min(buffer_.size(0), mine.count - first);
    transform(values.narrow(0, first, count), buffer_.narrow(0, 0, count));
    const kernels::Sort sort{.rows = doubles(buffer_),
                             .parcels = doubles(parcels_) + (2 * first * width_),
                             .own = doubles(spectrum[mine.first + first]),
                             .twiddles = doubles(twiddles_.defined() ? twiddles_[first] : Tensor()),
                             .count = count,
                             .ranks = ranks_.size(),
                             .width = width_,
                             .parcel_size = parcels_.size(1),
                             .rank = ranks_.rank(),
                             .unpacks = direction == Direction::Inverse};
    passes.emplace_back(
        [sort, twiddles = twiddles_, place = values.device()] { launch(sort, place); });
  }

  const std::vector<Index> of_rows(ranks_.size(), parcels_.size(1));
  std::vector<Index> of_columns(ranks_.size());
  for (int rank = 0; rank < ranks_.size(); ++rank)
    of_columns[rank] = comm::Range{0, rows_}.piece(rank, ranks_.size()).count * width_;
  passes.emplace_back([=, ranks = ranks_, parcels = parcels_] {
    constexpr auto own = comm::OwnPart::InPlace;
    direction == Direction::Forward ? ranks.all_to_all(parcels, of_rows, spectrum, of_columns, own)
                                    : ranks.all_to_all(spectrum, of_columns, parcels, of_rows, own);
  });
}

// One field goes through all the passes before the next, while it is in the cache.
Plan Fourier::plan(const Tensor& values, const Tensor& modes, Direction direction) const {
  if (rows_ == 1) return plan_transform(values, modes.narrow(1, 0, columns_), direction);

  std::vector<Plan> passes;
  for (Index field = 0; field < values.size(0); ++field) {
    const Tensor spectrum = modes[field].view({rows_, width_});
    plan_rows(values[field].view({-1, length_}), spectrum, direction, passes);
    passes.push_back(plan_transform(spectrum.t(), spectrum.t(), direction));
  }
  if (direction == Direction::Inverse) std::ranges::reverse(passes);
  return [passes] {
    for (const Plan& pass : passes) pass();
  };
}

Tensor Fourier::forward(const Tensor& values) const {
  Tensor spectrum =
      at::zeros({values.size(0), modes()}, values.options().dtype(at::kComplexDouble));
  plan(values.contiguous(), spectrum, Direction::Forward)();
  return spectrum;
}

Tensor Fourier::inverse(const Tensor& modes) const {
  Tensor values = at::empty({modes.size(0), points()}, modes.options().dtype(at::kDouble));
  plan(values, modes.clone(at::MemoryFormat::Contiguous), Direction::Inverse)();
  return values;
}

}  // namespace tppinn::reference
