#include "tppinn/network/jet_layout.hpp"

#include <algorithm>
#include <numeric>
#include <set>

namespace tppinn::network {
namespace {

using compute::JetRules;
using compute::JetTerm;
using expr::MultiIndex;

/// The channel of `a + sign * b`, if the jet has it.
std::optional<int> channel_of(const std::vector<MultiIndex>& orders, MultiIndex a, int sign,
                              const MultiIndex& b) {
  for (const expr::Axis axis : expr::all_axes) a[axis] += sign * b[axis];
  const auto found = std::ranges::lower_bound(orders, a);
  if (found == orders.end() || *found != a) return std::nullopt;
  return static_cast<int>(found - orders.begin());
}

std::vector<JetTerm> terms_of(const std::vector<MultiIndex>& orders, JetRules::Sum sum, int k) {
  // The chain rule may go along any axis that k is differentiated along; take the first.
  const auto axis =
      std::ranges::find_if(orders[k], [](int n) { return n > 0; }) - orders[k].begin();
  std::vector<JetTerm> terms;
  for (int j = 0; j < std::ssize(orders); ++j) {
    if (sum == JetRules::Adjoint) {
      if (const auto above = channel_of(orders, orders[k], 1, orders[j])) {
        terms.push_back({*above, j, 1});
      }
      continue;
    }
    const auto rest = channel_of(orders, orders[k], -1, orders[j]);
    if (!rest) continue;
    if (sum == JetRules::Product) terms.push_back({j, *rest, 1});
    if (sum == JetRules::Square && j <= *rest) terms.push_back({j, *rest, j == *rest ? 1.0 : 2.0});
    if (sum == JetRules::Chain && k > 0 && orders[j][axis] > 0) {
      terms.push_back({j, *rest, static_cast<double>(orders[j][axis]) / orders[k][axis]});
    }
  }
  return terms;
}

}  // namespace

std::vector<MultiIndex> close_downward(const std::vector<MultiIndex>& wanted) {
  std::set<MultiIndex> closed{{}};
  for (std::vector open = wanted; !open.empty();) {
    const MultiIndex order = open.back();
    open.pop_back();
    if (!closed.insert(order).second) continue;
    for (const expr::Axis axis : expr::all_axes) {
      if (order[axis] > 0) --open.emplace_back(order)[axis];
    }
  }
  return {closed.begin(), closed.end()};
}

JetLayout::JetLayout(const compute::Device& device, const std::vector<MultiIndex>& wanted,
                     int sites)
    : orders_(close_downward(wanted)), sites_(sites) {
  std::vector<JetTerm> terms;
  std::vector<std::int32_t> starts{0};
  for (int k = 0; k < std::ssize(orders_); ++k) {
    for (const auto sum :
         {JetRules::Product, JetRules::Square, JetRules::Chain, JetRules::Adjoint}) {
      std::ranges::copy(terms_of(orders_, sum, k), std::back_inserter(terms));
      starts.push_back(static_cast<std::int32_t>(terms.size()));
    }
  }
  terms_ = device.upload(terms);
  starts_ = device.upload(starts);

  for (const MultiIndex& order : orders_)
    std::ranges::transform(order, lines_, lines_.begin(), std::ranges::max);
  if (std::ssize(orders_) != std::reduce(lines_.begin(), lines_.end(), 1) ||
      std::ranges::max(lines_) > JetRules::longest_line) {
    lines_.fill(-1);
  }
}

JetRules JetLayout::rules() const {
  return {.terms = static_cast<const JetTerm*>(terms_.data_ptr()),
          .starts = static_cast<const std::int32_t*>(starts_.data_ptr()),
          .channels = static_cast<int>(orders_.size()),
          .sites = sites_,
          .lines = {lines_[expr::T], lines_[expr::Z], lines_[expr::Y], lines_[expr::X]}};
}

}  // namespace tppinn::network
