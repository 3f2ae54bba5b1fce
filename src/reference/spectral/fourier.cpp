#include "reference/spectral/fourier.hpp"

#include <ATen/ops/arange.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/fft_ifft2.h>
#include <ATen/ops/real.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/zeros.h>

#include <algorithm>
#include <bit>
#include <numbers>

namespace tppinn::reference {
namespace {

constexpr double two_pi = 2 * std::numbers::pi;

Index divided_rows(std::array<Index, 2> points) {
  return points[1] > 1 ? points[1]
                       : Index{1} << (std::countr_zero(static_cast<std::uint64_t>(points[0])) / 2);
}

Tensor counting(comm::Range range) {
  return at::arange(range.first, range.first + range.count, at::kDouble);
}

/// 0, 1, ..., n/2, -n/2 + 1, ..., -1.
Tensor signed_index(const Tensor& index, Index n) { return index.sub(index.gt(n / 2).mul(n)); }

}  // namespace

Index Fourier::most_ranks(std::array<Index, 2> points) {
  const Index rows = divided_rows(points);
  return std::min(rows, (points[0] * points[1] / rows / 2) + 1);
}

Fourier::Fourier(const problem::Domain& domain, std::array<Index, 2> points,
                 comm::Communicator ranks, at::Device place)
    : ranks_(std::move(ranks)),
      points_(points),
      rows_(points[1] == 1 && ranks_.size() == 1 ? 1 : divided_rows(points)),
      length_(points[0] * points[1] / rows_),
      columns_((length_ / 2) + 1),
      width_(compute::ceil_div(columns_, ranks_.size()) | 1) {
  const bool is_1d = points[1] == 1;
  const auto pair = [&](const Tensor& along_row, const Tensor& across, Index row_step,
                        Index across_step) {
    const Tensor both = along_row.mul(row_step).add(across.mul(across_step));
    if (is_1d) return at::stack({both, both.mul(0)}).flatten(1);
    return at::stack({along_row.expand_as(both), across.expand_as(both)}).flatten(1);
  };

  const Tensor my_rows = counting(ranks_.share(rows_)).unsqueeze(1);
  const Tensor my_columns = counting({ranks_.rank() * width_, width_});
  const Tensor exists = my_columns.lt(columns_).repeat(rows_);
  coordinates_ = pair(counting({0, length_}), my_rows, rows_, 1);
  indices_ = pair(my_columns, counting({0, rows_}).unsqueeze(1), 1, length_).mul_(exists);
  lacks_partner_ = my_columns.remainder(length_ / 2).ne(0).repeat(rows_);
  wavenumbers_ = at::zeros(indices_.sizes(), at::kDouble);
  normalization_ = wavenumbers_[0].add(1 / static_cast<double>(points[0] * points[1])).mul_(exists);
  for (const expr::Axis axis : domain.space_axes()) {
    const problem::Interval side = domain.box[axis];
    coordinates_[axis].mul_(side.length()).div_(points[axis]).add_(side.lower);
    indices_[axis].copy_(signed_index(indices_[axis], points[axis]));
    wavenumbers_[axis].copy_(indices_[axis].mul(two_pi / side.length()));
    normalization_.mul_(indices_[axis].ne(points[axis] / 2));
  }
  if (is_1d && rows_ > 1) {
    const c10::complex<double> turn(0, -two_pi / static_cast<double>(points[0]));
    twiddles_ = my_rows.mul(counting({0, columns_})).mul(turn).exp().to(place);
  }
}

Plan Fourier::plan_trade(const Tensor& my_rows, const Tensor& my_columns,
                         Direction direction) const {
  const Tensor by_rank = my_rows.unflatten(1, {ranks_.size(), width_}).transpose(0, 1);
  const Tensor parcels = at::empty(by_rank.sizes(), by_rank.options());
  const std::vector<Index> of_rows(ranks_.size(), my_rows.size(0) * width_);
  std::vector<Index> of_columns(ranks_.size());
  for (int rank = 0; rank < ranks_.size(); ++rank)
    of_columns[rank] = comm::Range{0, rows_}.piece(rank, ranks_.size()).count * width_;
  return [=, ranks = ranks_] {
    if (direction == Direction::Forward) {
      ranks.all_to_all(parcels.copy_(by_rank), of_rows, my_columns, of_columns);
    } else {
      ranks.all_to_all(my_columns, of_columns, parcels, of_rows);
      by_rank.copy_(parcels);
    }
  };
}

// One field goes through all the passes before the next, while it is in the cache.
Plan Fourier::plan(const Tensor& values, const Tensor& modes, Direction direction) const {
  if (rows_ == 1) return plan_transform(values, modes, direction);

  const Tensor buffer =
      ranks_.size() == 1
          ? Tensor()
          : at::zeros({values.size(1) / length_, ranks_.size() * width_}, modes.options());
  std::vector<Plan> passes;
  for (Index field = 0; field < values.size(0); ++field) {
    const Tensor spectrum = modes[field].view({rows_, width_});
    const Tensor padded = ranks_.size() == 1 ? spectrum : buffer;
    const Tensor along = padded.narrow(1, 0, columns_);
    passes.push_back(plan_transform(values[field].view({-1, length_}), along, direction));
    if (twiddles_.defined()) {
      const Tensor turns = direction == Direction::Forward ? twiddles_ : twiddles_.conj_physical();
      passes.emplace_back([along, turns] { along.mul_(turns); });
    }
    if (ranks_.size() > 1) passes.push_back(plan_trade(padded, spectrum, direction));
    passes.push_back(plan_transform(spectrum.t(), spectrum.t(), direction));
  }
  if (direction == Direction::Inverse) std::ranges::reverse(passes);
  return [passes] {
    for (const Plan& pass : passes) pass();
  };
}

Tensor Fourier::forward(const Tensor& values) const {
  Tensor modes =
      at::empty({values.size(0), wavenumbers_.size(1)}, values.options().dtype(at::kComplexDouble));
  plan(values.contiguous(), modes, Direction::Forward)();
  return modes;
}

Tensor Fourier::inverse(const Tensor& modes) const {
  Tensor values =
      at::empty({modes.size(0), coordinates_.size(1)}, modes.options().dtype(at::kDouble));
  plan(values, modes.clone(at::MemoryFormat::Contiguous), Direction::Inverse)();
  return values;
}

const Tensor& Fourier::bins(std::array<Index, 2> points, int sign) const {
  Tensor& bins = known_bins_[{points, sign}];
  if (!bins.defined()) {
    const Tensor x = indices_[0].mul(sign).remainder(points[0]);
    bins = x.add(indices_[1].mul(sign).remainder(points[1]), points[0]).to(at::kLong);
  }
  return bins;
}

// On a grid of m points, modes that differ by m are the same: add them up, and transform that.
Tensor Fourier::sample(const Tensor& modes, std::array<Index, 2> points) const {
  const Tensor folded = at::zeros({modes.size(0), points[0] * points[1]}, at::kComplexDouble);
  folded.scatter_add_(1, bins(points, 1).expand_as(modes), modes.cpu().mul(lacks_partner_.add(1)));
  ranks_.sum(folded);
  return at::real(at::fft_ifft2(folded.view({-1, points[1], points[0]}), {}, {1, 2}, "forward"));
}

Tensor Fourier::gather(const Tensor& modes) const {
  Tensor all = at::zeros({modes.size(0), points_[0] * points_[1]}, at::kComplexDouble);
  all.index_add_(1, bins(points_, 1), modes.cpu());
  all.index_add_(1, bins(points_, -1), modes.cpu().conj().mul(lacks_partner_));
  ranks_.sum(all);
  return all;
}

Tensor Fourier::scatter(const Tensor& all_modes) const {
  return all_modes.index_select(1, bins(points_, 1)).mul_(normalization_.ne(0));
}

}  // namespace tppinn::reference
