#include "reference/spectral/resampler.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/fft_ifftn.h>
#include <ATen/ops/real.h>
#include <ATen/ops/unique_consecutive.h>
#include <ATen/ops/zeros.h>

#include <numeric>

#include "reference/spectral/launch.hpp"
#include "reference/spectral/system.hpp"

namespace tppinn::reference {

Resampler::Resampler(const Fourier& fourier, Points points, at::Device place)
    : fourier_(&fourier), points_(points) {
  const Tensor kept = fourier.normalization().nonzero().flatten();
  const Tensor indices = fourier.indices().index_select(1, kept).to(at::kLong);
  Tensor bins = at::zeros({kept.numel()}, at::kLong);
  for (int axis = expr::Z; axis >= 0; --axis)
    bins.mul_(points[axis]).add_(indices[axis].remainder(points[axis]));
  const auto [sorted, order] = bins.sort(/*stable=*/true, 0, false);
  const auto [distinct, unused, sizes] =
      at::unique_consecutive(sorted, false, /*return_counts=*/true);
  members_ = kept.index_select(0, order).to(place);
  starts_ = at::cat({at::zeros({1}, at::kLong), sizes.cumsum(0)}).to(place);
  bins_ = distinct;

  const Tensor counts = at::zeros({fourier.ranks().size()}, at::kDouble);
  counts[fourier.ranks().rank()].fill_(bins_.numel());
  fourier.ranks().sum(counts);
  for (const double count : compute::to_vector(counts)) counts_.push_back(std::llround(count));
}

const Tensor& Resampler::weights(expr::MultiIndex order) {
  order[expr::T] = 0;
  Tensor& known = weights_[order];
  if (!known.defined()) {
    known = derivative_factor(fourier_->wavenumbers(), order)
                .mul_(fourier_->multiplicity())
                .index_select(0, members_.cpu())
                .to(members_.device());
  }
  return known;
}

Tensor Resampler::sample(const std::vector<Series>& all, int keeper) {
  const comm::Communicator& ranks = fourier_->ranks();
  const Index count = std::ssize(all);
  const Tensor sums =
      at::empty({count, bins_.numel()}, members_.options().dtype(at::kComplexDouble));
  for (Index n = 0; n < count && bins_.numel() > 0; ++n) {
    launch(kernels::Fold{.modes = doubles(all[n].first),
                         .weights = doubles(weights(all[n].second)),
                         .members = members_.data_ptr<Index>(),
                         .starts = starts_.data_ptr<Index>(),
                         .sums = doubles(sums[n]),
                         .count = bins_.numel()},
           sums.device());
  }

  // A rank's parcel is a row of its bins, and then its sums.
  std::vector<Tensor> parcels{at::cat({bins_.to(at::kComplexDouble).unsqueeze(0), sums.cpu()})};
  if (ranks.size() > 1) {
    std::vector<Index> sent(ranks.size());
    std::vector<Index> received(ranks.size());
    sent[keeper] = parcels.front().numel();
    for (int rank = 0; rank < ranks.size() && ranks.rank() == keeper; ++rank)
      received[rank] = (count + 1) * counts_[rank];
    const Tensor flat =
        at::empty({std::reduce(received.begin(), received.end())}, at::kComplexDouble);
    ranks.all_to_all(parcels.front(), sent, flat, received);
    parcels = flat.split_with_sizes(received);
  }
  if (ranks.rank() != keeper) return {};

  const Tensor folded = at::zeros({count, total(points_)}, at::kComplexDouble);
  for (const Tensor& parcel : parcels) {
    const Tensor rows = parcel.view({count + 1, parcel.numel() / (count + 1)});
    const Tensor bins = at::real(rows[0]).to(at::kLong);
    for (Index n = 0; n < count; ++n) folded[n].index_add_(0, bins, rows[n + 1]);
  }
  const std::vector<Index> space{1, 2, 3};
  return at::real(at::fft_ifftn(folded.view({count, points_[2], points_[1], points_[0]}), {}, space,
                                "forward"));
}

}  // namespace tppinn::reference
