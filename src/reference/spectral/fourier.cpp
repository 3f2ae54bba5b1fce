#include "reference/spectral/fourier.hpp"

#include <ATen/ops/_fft_c2c.h>
#include <ATen/ops/_fft_c2r.h>
#include <ATen/ops/_fft_r2c.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/real.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/zeros.h>

#include <bit>
#include <numbers>

namespace tppinn::reference {
namespace {

constexpr Index unscaled = 0;  // LibTorch's code for a transform with no normalisation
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
      columns_((length_ / 2) + 1) {
  const bool is_1d = points[1] == 1;
  const auto pair = [&](const Tensor& along_row, const Tensor& across, Index row_step,
                        Index across_step) {
    const Tensor both = along_row.mul(row_step).add(across.mul(across_step));
    if (is_1d) return at::stack({both, both.mul(0)}).flatten(1);
    return at::stack({along_row.expand_as(both), across.expand_as(both)}).flatten(1);
  };

  const Tensor my_rows = counting(ranks_.share(rows_)).unsqueeze(1);
  const Tensor my_columns = counting(ranks_.share(columns_)).unsqueeze(1);
  coordinates_ = pair(counting({0, length_}), my_rows, rows_, 1);
  indices_ = pair(my_columns, counting({0, rows_}), 1, length_);
  lacks_partner_ = my_columns.remainder(length_ / 2).ne(0).expand({-1, rows_}).flatten();
  wavenumbers_ = at::zeros(indices_.sizes(), at::kDouble);
  normalization_ = wavenumbers_[0].add(1 / static_cast<double>(points[0] * points[1]));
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

Tensor Fourier::transpose(const Tensor& mine, Index from, Index to) const {
  if (ranks_.size() == 1) return mine.transpose(1, 2);
  const Index count = mine.size(0);
  const Index my_to = ranks_.share(to).count;
  std::vector<Index> sent;
  std::vector<Index> received;
  for (int rank = 0; rank < ranks_.size(); ++rank) {
    sent.push_back(comm::Range{0, to}.piece(rank, ranks_.size()).count * count * mine.size(1));
    received.push_back(my_to * count * comm::Range{0, from}.piece(rank, ranks_.size()).count);
  }
  const Tensor arrived = at::empty({my_to * count * from}, mine.options());
  ranks_.all_to_all(mine.permute({2, 0, 1}).contiguous(), sent, arrived, received);
  std::vector<Tensor> pieces = arrived.split_with_sizes(received);
  for (Tensor& piece : pieces) piece = piece.view({my_to, count, -1}).transpose(0, 1);
  return at::cat(pieces, 2);
}

Tensor Fourier::forward(const Tensor& values) const {
  if (rows_ == 1) return at::_fft_r2c(values, {1}, unscaled, /*onesided=*/true).contiguous();
  const Tensor along =
      at::_fft_r2c(values.view({values.size(0), -1, length_}), {2}, unscaled, /*onesided=*/true);
  if (twiddles_.defined()) along.mul_(twiddles_);
  return at::_fft_c2c(transpose(along, rows_, columns_), {2}, unscaled, /*forward=*/true)
      .flatten(1)
      .contiguous();
}

Tensor Fourier::inverse(const Tensor& modes) const {
  if (rows_ == 1) return at::_fft_c2r(modes, {1}, unscaled, length_);
  const Tensor across =
      at::_fft_c2c(modes.view({modes.size(0), -1, rows_}), {2}, unscaled, /*forward=*/false);
  const Tensor along = transpose(across, columns_, rows_);
  if (twiddles_.defined()) along.mul_(twiddles_.conj());
  return at::_fft_c2r(along, {2}, unscaled, length_).flatten(1);
}

Tensor Fourier::bins(std::array<Index, 2> points, int sign) const {
  const Tensor x = indices_[0].mul(sign).remainder(points[0]);
  return x.add(indices_[1].mul(sign).remainder(points[1]), points[0]).to(at::kLong);
}

// On a grid of m points, modes that differ by m are the same: add them up, and transform that.
Tensor Fourier::sample(const Tensor& modes, std::array<Index, 2> points) const {
  const Tensor folded = at::zeros({modes.size(0), points[0] * points[1]}, at::kComplexDouble);
  folded.scatter_add_(1, bins(points, 1).expand_as(modes), modes.cpu().mul(lacks_partner_.add(1)));
  ranks_.sum(folded);
  return at::real(
      at::_fft_c2c(folded.view({-1, points[1], points[0]}), {1, 2}, unscaled, /*forward=*/false));
}

Tensor Fourier::gather(const Tensor& modes) const {
  Tensor all = at::zeros({modes.size(0), points_[0] * points_[1]}, at::kComplexDouble);
  all.index_add_(1, bins(points_, 1), modes.cpu());
  all.index_add_(1, bins(points_, -1), modes.cpu().conj().mul(lacks_partner_));
  ranks_.sum(all);
  return all;
}

Tensor Fourier::scatter(const Tensor& all_modes) const {
  return all_modes.index_select(1, bins(points_, 1));
}

}  // namespace tppinn::reference
