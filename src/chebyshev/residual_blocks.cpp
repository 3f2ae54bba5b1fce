// A batch's part of the diagonal blocks of J'J, exactly and as a model.
#include <ATen/ops/ones.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros.h>

#include <algorithm>

#include "chebyshev/residual_batch.hpp"
#include "tppinn/compute/batched.hpp"
#include "tppinn/network/polynomials.hpp"

namespace tppinn::chebyshev {
namespace {

// Where no term has a constant coefficient, one this far below the largest counts as absent.
constexpr double least_effect = 0.05;

/// The size of a form, for a wave of half the highest degree in a patch of mean size.
double effect_of(const Mesh& mesh, const Form& form) {
  const expr::MultiIndex highest = network::highest_of(mesh.terms);
  double effect = 0;
  for (const auto& [symbol, coefficient] : form.summands) {
    double size = coefficient * mesh.amplitudes[symbol.index] * mesh.mean_scale(symbol.order);
    for (const expr::Axis axis : expr::all_axes)
      size *= std::pow(highest[axis] / 2.0, symbol.order[axis]);
    effect = std::hypot(effect, size);
  }
  return effect;
}

}  // namespace

const Tensor& ResidualBatch::moments() const {
  if (moments_.defined()) return moments_;
  const Index size = 1 + variables();
  const Tensor slopes = slopes_.unflatten(0, {equations(), variables()});
  moments_ = at::ones({size, size, equations(), count()}, mesh_->device().options());
  mesh_->for_each_tile(count(), 4 * slopes.size(0) * times() * places() * sizeof(double),
                       [&](int /*worker*/, Range tile) {
                         const Tensor own = slopes.unflatten(2, {times(), count(), places()})
                                                .narrow(3, tile.first, tile.count)
                                                .flatten(2);
                         const Tensor part = moments_.narrow(3, tile.first, tile.count);
                         for (Index j = 1; j < size; ++j) {
                           const Tensor slope = own.select(1, j - 1);
                           for (Index k = 0; k <= j; ++k) {
                             const Tensor product =
                                 mean(k == 0 ? slope : slope.mul(own.select(1, k - 1)));
                             part[j][k].copy_(product);
                             part[k][j].copy_(product);
                           }
                         }
                       });
  // Rounding must not leave a mean square below the square of the mean.
  moments_.diagonal().slice(2, 1).mul_(1 + 1e-5);
  return moments_ = moments_.permute({3, 2, 0, 1});
}

// A varying term counts by how much it adds to those with constant coefficients.
Tensor ResidualBatch::signatures() const {
  if (forms() == equations()) return at::zeros({count(), 0}, at::kDouble);
  std::vector<double> all;
  for (const Form& form : splitting_.forms) all.push_back(effect_of(*mesh_, form));
  const Tensor effects = compute::to_tensor(all);
  const Tensor varying =
      moments().diagonal(0, 2, 3).slice(2, 1).cpu().sqrt().mul(effects.slice(0, equations()));
  const Tensor steady =
      effects.slice(0, 0, equations()).maximum(varying.amax({0, 2}).mul(least_effect));
  return varying.div(steady.unsqueeze(1)).nan_to_num(0).add(1).log2().flatten(1);
}

// The block is D' (S x M) D, with D the map, M the terms' mass matrix, and S the forms' moments.
void ResidualBatch::add_mean_block(const std::vector<Index>& patches, const Tensor& block) const {
  std::vector<Index> numbers;
  for (const Index patch : patches) {
    const auto found = std::ranges::lower_bound(members_, patch);
    if (found != members_.end() && *found == patch) numbers.push_back(found - members_.begin());
  }
  if (numbers.empty()) return;
  const Tensor chosen = at::tensor(numbers, member_numbers_.options());
  const Tensor weights = patch_weights_.as(at::kDouble).index_select(0, chosen);
  const Tensor by_equation = moments()
                                 .index_select(0, chosen)
                                 .mul(weights.view({-1, equations(), 1, 1}))
                                 .sum(0)
                                 .div(std::ssize(patches));
  const Tensor couplings = at::zeros({forms(), forms()}, block.options());
  const Tensor top = couplings.slice(0, 0, equations());
  const Tensor rest = couplings.slice(0, equations());
  top.diagonal().copy_(by_equation.select(1, 0).select(1, 0));
  top.slice(1, equations()).copy_(by_equation.select(1, 0).slice(1, 1));
  rest.slice(1, 0, equations()).copy_(top.slice(1, equations()).t());
  rest.slice(1, equations()).copy_(by_equation.slice(1, 1).slice(2, 1).sum(0));

  if (!mass_.defined()) mass_ = summation_.mass();
  block.add_(map_.congruence(chosen, [&](const Tensor& map) {
    const Tensor mixed = couplings.mm(map.view({forms(), -1}));
    return mass_.matmul(mixed.view({forms(), mass_.size(0), -1})).view(map.sizes());
  }));
}

// On a line, most points are padding of no weight. This keeps the rest, rounded up to a granule.
void ResidualBatch::prepare_blocks() const {
  if (count() == 0) return;
  const Tensor weights = rule_.weights().flatten();
  const Index lanes = compute::round_up(weights.count_nonzero().item<Index>(), compute::granule);
  const Tensor used = weights.argsort(/*stable=*/true, 0, /*descending=*/true).narrow(0, 0, lanes);
  const Tensor basis =
      basis_at(terms_, rule_.points().index_select(1, used)).mul_(weights.take(used).sqrt_());
  used_ = used.to(member_numbers_.device());
  by_order_ =
      map_.by_order().unflatten(1, {forms(), -1}).mT().matmul(basis.to(mesh_->device().options()));
}

void ResidualBatch::add_blocks(Range patches, const Tensor& blocks) const {
  const Index first = std::ranges::lower_bound(members_, patches.first) - members_.begin();
  const Range tile{first,
                   std::ranges::lower_bound(members_, patches.end()) - members_.begin() - first};
  if (tile.count == 0) return;
  const Tensor values = map_.combine(tile, by_order_);
  const Tensor slopes = slopes_.view({equations(), variables(), times(), count(), places()})
                            .narrow(3, tile.first, tile.count)
                            .movedim(3, 0)
                            .flatten(3)
                            .index_select(3, used_)
                            .to(at::kDouble);
  const Tensor jacobian = values.narrow(1, 0, equations());
  for (Index j = 0; j < variables(); ++j)
    jacobian.addcmul_(slopes.narrow(2, j, 1), values.narrow(1, equations() + j, 1));
  const Tensor weights = patch_weights_.as(at::kDouble).narrow(0, tile.first, tile.count);
  jacobian.mul_(weights.sqrt().view({tile.count, equations(), 1, 1}));
  // Only those on a wall of a plane or a volume do not follow one another.
  const bool is_run = members_[tile.end() - 1] - members_[first] == tile.count - 1;
  const Tensor own =
      is_run ? blocks.narrow(0, members_[first] - patches.first, tile.count)
             : at::zeros({tile.count, blocks.size(1), blocks.size(2)}, blocks.options());
  for (Index e = 0; e < equations(); ++e) add_grams(mesh_->device(), jacobian.select(1, e), own);
  if (!is_run)
    blocks.index_add_(0, member_numbers_.narrow(0, first, tile.count).sub(patches.first), own);
}

}  // namespace tppinn::chebyshev
