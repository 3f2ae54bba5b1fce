#include "tppinn/chebyshev/norms.hpp"

#include <ATen/ops/empty.h>

#include "tppinn/network/polynomials.hpp"

namespace tppinn::chebyshev {
namespace {

double mean_of(int degree) { return degree % 2 == 0 ? 1.0 / (1 - (degree * degree)) : 0; }

/// T_m T_n = (T_(m+n) + T_(m-n)) / 2.
Tensor mass_of(const Terms& terms) {
  const int count = 1 + std::ranges::max(network::highest_of(terms));
  std::vector<double> products;
  for (int m = 0; m < count; ++m) {
    for (int n = 0; n < count; ++n) products.push_back((mean_of(m + n) + mean_of(m - n)) / 2);
  }
  Tensor mass = at::empty({std::ssize(terms), std::ssize(terms)}, at::kDouble);
  for (auto* entry = mass.data_ptr<double>(); const expr::MultiIndex& row : terms) {
    for (const expr::MultiIndex& column : terms) {
      double product = 1;
      for (const expr::Axis axis : expr::all_axes)
        product *= products[(row[axis] * count) + column[axis]];
      *entry++ = product;
    }
  }
  return mass;
}

}  // namespace

Norms::Norms(const Mesh& mesh, std::vector<int> floating)
    : mesh_(&mesh), floating_(std::move(floating)), mass_(mass_of(mesh.terms)) {
  std::vector<double> shares;
  for (Index patch = mesh.mine.first; patch < mesh.mine.end(); ++patch)
    shares.push_back(mesh.share(patch, {}));
  shares_ = compute::to_tensor(shares).unsqueeze(1);
}

Tensor Norms::series(const Tensor& coefficients) const {
  Tensor all =
      mesh_->series(coefficients.cpu()).mul(compute::to_tensor(mesh_->amplitudes).unsqueeze(1));
  for (const int component : floating_) {
    const Tensor own = all.select(1, component);
    const std::vector<double> sums = compute::to_vector(total(own.mul(shares_)));
    // The terms of each degree in time begin with the one that is constant in space.
    std::vector<double> means(sums.size());
    for (std::size_t n = 0, first = 0; n < sums.size(); ++n) {
      const expr::MultiIndex& term = mesh_->terms[n];
      if (term[expr::T] != mesh_->terms[first][expr::T]) first = n;
      means[first] +=
          sums[n] * mean_of(term[expr::X]) * mean_of(term[expr::Y]) * mean_of(term[expr::Z]);
    }
    own.sub_(compute::to_tensor(means));
  }
  return all;
}

Tensor Norms::means(const Tensor& series) const {
  return total(series.matmul(mass_[0]).mul_(shares_));
}

Tensor Norms::squares(const Tensor& series) const {
  return series.matmul(mass_).mul_(series).sum(2).mul_(shares_).abs_();
}

Tensor Norms::squares_by_term(const Tensor& series) const {
  return series.square().mul_(mass_.diagonal()).mul_(shares_.unsqueeze(2));
}

Tensor Norms::total(const Tensor& by_patch) const {
  Tensor sum = by_patch.sum(0);
  mesh_->placement.ranks.sum(sum);
  return sum;
}

}  // namespace tppinn::chebyshev
