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
// Of each field, in a core's cache.
constexpr Index cached_points = 1 << 12;
// A cache line of padding keeps the fields in different sets of the cache.
constexpr Index padding = 8;

Index divided_rows(Points points) {
  if (points[1] > 1) return points[points[2] > 1 ? 2 : 1];
  return Index{1} << (std::countr_zero(static_cast<std::uint64_t>(points[0])) / 2);
}

/// The passes in turn; for the inverse, the last first.
Plan in_turn(std::vector<Plan> passes, Direction direction = Direction::Forward) {
  if (direction == Direction::Inverse) std::ranges::reverse(passes);
  return [passes = std::move(passes)] {
    for (const Plan& pass : passes) pass();
  };
}

Tensor counting(comm::Range range) { return at::arange(range.first, range.end(), at::kDouble); }

}  // namespace

Index Fourier::most_ranks(Points points) {
  const Index rows = divided_rows(points);
  return std::min(rows, (total(points) / rows / 2) + 1);
}

Fourier::Fourier(const problem::Domain& domain, Points points, comm::Communicator ranks,
                 at::Device place, Index fields)
    : domain_(domain),
      ranks_(std::move(ranks)),
      points_(points),
      rows_(points[1] == 1 && ranks_.size() == 1 ? 1 : divided_rows(points)),
      length_(total(points) / rows_),
      line_(std::min(length_, points[0])),
      columns_(length_ / line_ * ((line_ / 2) + 1)),
      width_(compute::ceil_div(columns_, ranks_.size()) | 1),
      batch_(ranks_.share(rows_).count) {
  const comm::Range mine = ranks_.share(rows_);
  // Each of several threads needs enough to be worth waking.
  const Index threads = at::get_num_threads();
  if (place.is_cpu())
    batch_ = std::min(batch_,
                      threads * compute::ceil_div(cached_points * (threads > 1 ? 4 : 1), length_));
  values_ = new_view({fields, (batch_ * length_) + padding}, at::kDouble, place);
  if (ranks_.size() == 1) return;
  const Index padded = ranks_.size() * width_;
  buffer_ = new_view({batch_, padded}, at::kComplexDouble, place);
  parcels_ = new_view({fields, ranks_.size(), mine.count * width_}, at::kComplexDouble, place);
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

Plan Fourier::plan_along(const Tensor& values, const Tensor& padded, Direction direction) const {
  const Tensor kept = padded.narrow(1, 0, columns_);
  if (length_ == line_) return plan_transform(values.view({-1, line_}), kept, direction);
  const Index lines = length_ / line_;
  return plan_transform(values.view({-1, lines, line_}), kept.unflatten(1, {lines, -1}), direction);
}

Plan Fourier::plan_rows(const Tensor& values, Index first, const Tensor& spectrum, Index field,
                        Direction direction) const {
  const Index count = values.numel() / length_;
  const Tensor own = spectrum.narrow(0, ranks_.share(rows_).first + first, count);
  if (ranks_.size() == 1) return plan_along(values, own, direction);
  const kernels::Sort sort{.rows = doubles(buffer_),
                           .parcels = doubles(parcels_[field]) + (2 * first * width_),
                           .own = doubles(own),
                           .twiddles = doubles(twiddles_.defined() ? twiddles_[first] : Tensor()),
                           .count = count,
                           .ranks = ranks_.size(),
                           .width = width_,
                           .parcel_size = parcels_.size(2),
                           .rank = ranks_.rank(),
                           .unpacks = direction == Direction::Inverse};
  return in_turn({plan_along(values, buffer_.narrow(0, 0, count), direction),
                  [sort, place = values.device()] { launch(sort, place); }},
                 direction);
}

Plan Fourier::plan_columns(const Tensor& spectrum, Index field, Direction direction) const {
  if (rows_ == 1) return [] {};
  Plan across = plan_transform(spectrum.t(), spectrum.t(), direction);
  if (ranks_.size() == 1) return across;
  const std::vector<Index> of_rows(ranks_.size(), parcels_.size(2));
  std::vector<Index> of_columns(ranks_.size());
  for (int rank = 0; rank < ranks_.size(); ++rank)
    of_columns[rank] = comm::Range{0, rows_}.piece(rank, ranks_.size()).count * width_;
  const auto trade = [=, ranks = ranks_, parcels = parcels_[field]] {
    constexpr auto own = comm::OwnPart::InPlace;
    direction == Direction::Forward ? ranks.all_to_all(parcels, of_rows, spectrum, of_columns, own)
                                    : ranks.all_to_all(spectrum, of_columns, parcels, of_rows, own);
  };
  return in_turn({trade, across}, direction);
}

Plan Fourier::plan(const Tensor& from, const Pointwise& work, const Tensor& to) const {
  const auto spectrum = [&](const Tensor& all, Index field) {
    return all[field].view({rows_, width_});
  };
  std::vector<Plan> passes;
  passes.reserve(from.size(0));
  for (Index n = 0; n < from.size(0); ++n)
    passes.push_back(plan_columns(spectrum(from, n), n, Direction::Inverse));
  for (Index first = 0, mine = ranks_.share(rows_).count; first < mine; first += batch_) {
    const Tensor values = values_.narrow(1, 0, std::min(batch_, mine - first) * length_);
    for (Index n = 0; n < from.size(0); ++n)
      passes.push_back(plan_rows(values[n], first, spectrum(from, n), n, Direction::Inverse));
    passes.push_back(work(values, {first * length_, values.size(1)}));
    for (Index n = 0; n < to.size(0); ++n)
      passes.push_back(plan_rows(values[n], first, spectrum(to, n), n, Direction::Forward));
  }
  for (Index n = 0; n < to.size(0); ++n)
    passes.push_back(plan_columns(spectrum(to, n), n, Direction::Forward));
  return in_turn(std::move(passes));
}

Tensor Fourier::forward(const Tensor& values) const {
  Tensor all = at::zeros({values.size(0), modes()}, at::kComplexDouble);
  for (Index n = 0; n < values.size(0); ++n) {
    const Tensor spectrum = all[n].view({rows_, width_});
    plan_along(values[n].contiguous(), spectrum, Direction::Forward)();
    plan_columns(spectrum, n, Direction::Forward)();
  }
  return all;
}

Tensor Fourier::inverse(const Tensor& modes) const {
  Tensor values = at::empty({modes.size(0), points()}, at::kDouble);
  for (Index n = 0; n < modes.size(0); ++n) {
    const Tensor spectrum = modes[n].clone().view({rows_, width_});
    plan_columns(spectrum, n, Direction::Inverse)();
    plan_along(values[n], spectrum, Direction::Inverse)();
  }
  return values;
}

}  // namespace tppinn::reference
