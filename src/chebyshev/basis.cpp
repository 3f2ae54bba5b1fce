#include "tppinn/chebyshev/basis.hpp"

#include <ATen/ops/empty.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "tppinn/network/polynomials.hpp"

namespace tppinn::chebyshev {
namespace {

using Series = std::vector<double>;

/// c'_k = c'_(k+2) + 2 (k+1) c_(k+1), with c'_0 halved.
Series derivative(const Series& series) {
  Series result(series.size() + 1);
  for (Index k = std::ssize(series) - 2; k >= 0; --k)
    result[k] = result[k + 2] + (2.0 * static_cast<double>(k + 1) * series[k + 1]);
  result.front() /= 2;
  result.pop_back();
  return result;
}

/// For each polynomial up to `highest`: its derivative's series, or that series' value at `end`.
std::vector<Series> images(int highest, int order, std::optional<double> end) {
  std::vector<Series> all;
  for (int degree = 0; degree <= highest; ++degree) {
    Series series(degree + 1);
    series.back() = 1;
    for (int n = 0; n < order; ++n) series = derivative(series);
    if (end) {
      const auto horner = [&](double sum, double next) { return (sum * *end) + next; };
      series = {std::accumulate(series.rbegin(), series.rend(), 0.0, horner)};
    }
    all.push_back(series);
  }
  return all;
}

}  // namespace

Terms terms_on(const Terms& terms, const std::optional<Face>& face) {
  Terms kept = terms;
  if (face) std::erase_if(kept, [&](const expr::MultiIndex& term) { return term[face->axis] > 0; });
  return kept;
}

std::vector<double> tail_along(const Terms& terms, expr::Axis axis) {
  const expr::MultiIndex highest = network::highest_of(terms);
  const std::set<expr::MultiIndex> all(terms.begin(), terms.end());
  std::vector<double> is_last;
  for (expr::MultiIndex term : terms) {
    const bool leads = std::ranges::all_of(expr::all_axes, [&](expr::Axis other) {
      return term[axis] * highest[other] >= term[other] * highest[axis];
    });
    const bool is_constant = term[axis] == 0;
    term[axis] += axis == expr::T ? 1 : 2;
    is_last.push_back(leads && !is_constant && !all.contains(term) ? 1 : 0);
  }
  return is_last;
}

Tensor basis_at(const Terms& terms, const Tensor& points) {
  const expr::MultiIndex highest = network::highest_of(terms);
  const auto places = compute::to_rows(points);
  const Index count = points.size(1);
  std::array<std::vector<Series>, expr::axis_count> tables;
  for (const expr::Axis axis : expr::all_axes) {
    auto& table = tables[axis] = {Series(count, 1), places[axis]};
    for (int k = 1; k < highest[axis]; ++k) {
      Series& next = table.emplace_back(count);
      for (Index n = 0; n < count; ++n)
        next[n] = (2 * places[axis][n] * table[k][n]) - table[k - 1][n];
    }
  }
  Tensor basis = at::empty({std::ssize(terms), count}, at::kDouble).fill_(1);
  for (auto* row = basis.data_ptr<double>(); const expr::MultiIndex& term : terms) {
    for (const expr::Axis axis : expr::all_axes)
      std::transform(row, row + count, tables[axis][term[axis]].begin(), row, std::multiplies());
    row += count;
  }
  return basis;
}

std::vector<Coupling> differentiation(const Terms& terms, const expr::MultiIndex& order,
                                      const std::optional<Face>& face) {
  // Until the end, `to` is a place in the box of all degrees, and the axes act on it in turn.
  const expr::MultiIndex highest = network::highest_of(terms);
  std::array<int, expr::axis_count + 1> strides{1};
  for (const expr::Axis axis : expr::all_axes)
    strides[axis + 1] = strides[axis] * (highest[axis] + 1);
  const auto place = [&](const expr::MultiIndex& term) {
    return std::inner_product(term.begin(), term.end(), strides.begin(), 0);
  };

  std::vector<Coupling> couplings;
  for (int n = 0; n < std::ssize(terms); ++n) couplings.push_back({place(terms[n]), n, 1});
  for (const expr::Axis axis : expr::all_axes) {
    const bool is_across = face && face->axis == axis;
    if (order[axis] == 0 && !is_across) continue;
    const auto along =
        images(highest[axis], order[axis],
               is_across ? std::optional(face->is_upper ? 1.0 : -1.0) : std::nullopt);
    for (const auto& [to, from, value] : std::exchange(couplings, {})) {
      const int degree = terms[from][axis];
      for (int k = 0; k < std::ssize(along[degree]); ++k) {
        if (along[degree][k] != 0)
          couplings.push_back(
              {to + ((k - degree) * strides[axis]), from, value * along[degree][k]});
      }
    }
  }

  std::vector<int> numbers(strides.back());
  for (int n = 0; const expr::MultiIndex& term : terms_on(terms, face)) numbers[place(term)] = n++;
  for (Coupling& coupling : couplings) coupling.to = numbers[coupling.to];
  return couplings;
}

}  // namespace tppinn::chebyshev
