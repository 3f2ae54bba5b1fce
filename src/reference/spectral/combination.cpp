#include "reference/spectral/combination.hpp"

#include <ATen/ops/imag.h>
#include <ATen/ops/pad.h>
#include <ATen/ops/real.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/zeros.h>

#include <algorithm>

namespace tppinn::reference {

using kernels::Product;

Combination::Combination(Tensor rows, Index modes)
    : rows_(std::move(rows)), factors_{at::zeros({modes}, at::kDouble)} {}

void Combination::add_unless_zero(const Tensor& part, Index source, Product::Unit unit) {
  const Tensor factor = part.contiguous();
  const auto find = [&](const Tensor& wanted) {
    return std::ranges::find_if(factors_, [&](const Tensor& kept) { return kept.equal(wanted); }) -
           factors_.begin();
  };
  Index place = find(factor.neg());
  if (place == 0) return;
  if (place < std::ssize(factors_)) {
    unit = unit == Product::One ? Product::MinusOne : Product::MinusI;
  } else if (place = find(factor); place == std::ssize(factors_)) {
    factors_.push_back(factor);
  }
  products_.push_back({static_cast<int>(place), static_cast<int>(source), -1, unit});
}

void Combination::set(Index result, const std::vector<Term>& terms) {
  for (Index row = 0; row < terms.front().matrix.size(1); ++row) {
    const std::size_t before = products_.size();
    for (const auto& [matrix, source] : terms) {
      for (Index column = 0; column < matrix.size(2); ++column) {
        const Tensor entry = matrix.select(2, column).select(1, row);
        add_unless_zero(at::real(entry), source + column, Product::One);
        if (entry.is_complex()) add_unless_zero(at::imag(entry), source + column, Product::I);
      }
    }
    // A sum of nothing still has to write its zeros.
    if (products_.size() == before)
      products_.push_back({0, static_cast<int>(terms.front().source), -1, Product::One});
    products_.back().result = static_cast<int>(result + row);
  }
}

Plan Combination::plan() const {
  const Index padding = rows_.size(1) - factors_.front().numel();
  return [rows = rows_, factors = at::pad(at::stack(factors_), {0, padding}).to(rows_.device()),
          products = compute::upload(products_, rows_.device()),
          count = static_cast<int>(products_.size())] {
    kernels::run(kernels::Combine{.products = static_cast<const Product*>(products.data_ptr()),
                                  .count = count,
                                  .factors = factors.data_ptr<double>(),
                                  .rows = static_cast<double*>(rows.data_ptr()),
                                  .modes = rows.size(1),
                                  .on_card = rows.is_cuda()});
  };
}

}  // namespace tppinn::reference
