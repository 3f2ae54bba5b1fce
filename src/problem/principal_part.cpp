#include "problem/principal_part.hpp"

#include <algorithm>
#include <functional>
#include <limits>
#include <numeric>

namespace tppinn::problem {
namespace {

// What a time derivative counts for. The first leaves the highest terms in space, and only breaks
// ties. All are exact in binary, so orders can be compared for equality.
constexpr std::array time_rates{1.0 / 16, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0};

/// The weights c and d, by the Hungarian method.
class Weights {
 public:
  Weights(const std::vector<Term>& terms, int components,
          std::function<double(const expr::MultiIndex&)> order_of)
      : terms_(terms),
        order_of_(std::move(order_of)),
        c_(components),
        d_(components),
        partner_(components, -1) {
    for (const Term& term : terms)
      d_[term.symbol.index] = std::max(d_[term.symbol.index], order_of_(term.symbol.order));
    for (int row = 0; row < components && exist_; ++row) {
      while (exist_ && !pair(row)) raise();
    }
  }

  /// They do not if some equations share too few components.
  [[nodiscard]] bool exist() const { return exist_; }
  [[nodiscard]] double total() const {
    return std::reduce(d_.begin(), d_.end()) - std::reduce(c_.begin(), c_.end());
  }
  [[nodiscard]] double slack(const Term& term) const {
    return d_[term.symbol.index] - c_[term.row] - order_of_(term.symbol.order);
  }

 private:
  bool pair(int row) {
    seen_rows_.assign(c_.size(), false);
    seen_components_.assign(d_.size(), false);
    return augment(row);
  }

  bool augment(int row) {
    seen_rows_[row] = true;
    for (const Term& term : terms_) {
      const int component = term.symbol.index;
      if (term.row != row || seen_components_[component] || slack(term) > 0) continue;
      seen_components_[component] = true;
      if (partner_[component] >= 0 && !augment(partner_[component])) continue;
      partner_[component] = row;
      return true;
    }
    return false;
  }

  /// Differentiates the equations that the search met, until one of them reaches a new component.
  void raise() {
    double least = std::numeric_limits<double>::infinity();
    for (const Term& term : terms_) {
      if (seen_rows_[term.row] && !seen_components_[term.symbol.index])
        least = std::min(least, slack(term));
    }
    exist_ = std::isfinite(least);
    for (std::size_t n = 0; n < c_.size() && exist_; ++n) {
      if (seen_rows_[n]) c_[n] += least;
      if (seen_components_[n]) d_[n] += least;
    }
  }

  const std::vector<Term>& terms_;
  std::function<double(const expr::MultiIndex&)> order_of_;
  std::vector<double> c_;
  std::vector<double> d_;
  std::vector<int> partner_;  // by component: its equation
  std::vector<bool> seen_rows_;
  std::vector<bool> seen_components_;
  bool exist_ = true;
};

}  // namespace

std::vector<Term> terms_of(std::span<const expr::Real> expressions) {
  std::vector<Term> terms;
  for (int row = 0; row < std::ssize(expressions); ++row) {
    for (const expr::Symbol& symbol : fields_in(expressions.subspan(row, 1)))
      terms.push_back({row, symbol});
  }
  return terms;
}

bool is_constraint(int row, const std::vector<Term>& terms) {
  return std::ranges::none_of(
      terms, [&](const Term& term) { return term.row == row && term.symbol.order[expr::T] > 0; });
}

int system_order(const std::vector<Term>& terms, int components, expr::Axis axis) {
  const Weights weights(terms, components, [&](const auto& order) { return order[axis]; });
  return weights.exist() ? static_cast<int>(weights.total()) : 0;
}

std::vector<Term> principal_part(const std::vector<Term>& terms, int components) {
  std::vector<Weights> by_rate;
  for (const double rate : time_rates) {
    by_rate.emplace_back(terms, components, [rate](const auto& order) {
      return expr::total_order(order) + ((rate - 1) * order[expr::T]);
    });
  }
  std::vector<Term> principal;
  std::ranges::copy_if(terms, std::back_inserter(principal), [&](const Term& term) {
    return is_constraint(term.row, terms) ||
           std::ranges::any_of(by_rate, [&](const Weights& w) { return w.slack(term) == 0; });
  });
  return principal;
}

}  // namespace tppinn::problem
