#include "reference/spectral/combination.hpp"

#include <ATen/ops/arange.h>
#include <ATen/ops/imag.h>
#include <ATen/ops/pad.h>
#include <ATen/ops/real.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros.h>

#include <algorithm>
#include <unordered_map>

#include "reference/spectral/launch.hpp"

namespace tppinn::reference {

using kernels::Product;

ModeClasses::ModeClasses(const Tensor& signature, at::Device place) {
  const Index modes = signature.size(0);
  const Tensor rows = signature.contiguous();
  const std::size_t bytes = rows.size(1) * sizeof(double);
  std::unordered_map<std::string_view, std::int32_t> known;
  std::vector<std::int32_t> classes(compute::round_up(modes, kernels::mode_granule));
  std::vector<Index> first;
  for (Index mode = 0; mode < modes; ++mode) {
    const auto [entry, is_new] = known.try_emplace(
        {static_cast<const char*>(rows.data_ptr()) + (mode * bytes), bytes}, first.size());
    if (is_new) first.push_back(mode);
    classes[mode] = entry->second;
    if (2 * std::ssize(first) <= modes) continue;
    representatives = at::arange(modes);
    return;
  }
  representatives = at::tensor(first);
  of_modes = at::tensor(classes).to(place);
}

Combination::Combination(Tensor rows, const ModeClasses& classes)
    : rows_(std::move(rows)),
      classes_(classes.of_modes),
      factors_{at::zeros({classes.representatives.numel()}, at::kDouble)} {}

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
  const Index padding = classes_.defined() ? 0 : rows_.size(1) - factors_.front().numel();
  return [rows = rows_, classes = classes_,
          factors = at::pad(at::stack(factors_), {0, padding}).to(rows_.device()),
          products = compute::upload(products_, rows_.device()),
          count = static_cast<int>(products_.size())] {
    launch(
        kernels::Combine{.products = compute::items<Product>(products),
                         .count = count,
                         .factors = doubles(factors),
                         .classes = classes.defined() ? classes.data_ptr<std::int32_t>() : nullptr,
                         .class_count = factors.size(1),
                         .rows = doubles(rows),
                         .modes = rows.size(1)},
        rows.device());
  };
}

}  // namespace tppinn::reference
