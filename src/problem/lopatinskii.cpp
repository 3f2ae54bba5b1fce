#include "problem/lopatinskii.hpp"

#include <ATen/ops/linalg_eig.h>
#include <ATen/ops/linalg_lstsq.h>
#include <ATen/ops/linalg_solve_ex.h>
#include <ATen/ops/linalg_svd.h>
#include <ATen/ops/linalg_svdvals.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros.h>

#include <algorithm>
#include <limits>
#include <numbers>
#include <ranges>

#include "tppinn/compute/tensor.hpp"

namespace tppinn::problem {
namespace {

using Complex = c10::complex<double>;
using compute::Index;

// In balanced units. They are off the real axis, where a dispersive equation's modes are neutral,
// and the second is beyond any growth that the terms of lower order leave.
constexpr std::array trial_rates{Complex(1, 0.3), Complex(25, 15)};
// A point that is no root, about which the roots lambda are inverted.
constexpr Complex shift(0.9, 0.2);
// Rounding moves a fivefold root at zero or infinity by 1e-3. A mode within this is not judged.
constexpr double margin = 2e-3;
// Singular values, of the modes and of what the conditions make of them, below which they count as
// zero. The wide gap keeps two modes that are nearly one from looking like a missing condition.
constexpr double same_mode = 1e-4;
constexpr double no_effect = 1e-10;
// The weight of a term that should only settle the scales that the others leave open.
constexpr double slight_weight = 1e-3;
constexpr int balancing_rounds = 6;

bool is_known(const Term& term) { return std::isfinite(term.coefficient); }

int rows_of(const std::vector<Term>& terms) {
  return terms.empty() ? 0 : std::ranges::max(terms, {}, &Term::row).row + 1;
}

/// Rescales the rows, the components and the coordinates to bring the coefficients near 1, by least
/// squares in their logarithms. Where not all can be, the small ones give way.
void balance(FrozenProblem& problem) {
  const int n = problem.components;
  const std::size_t width = expr::axis_count + (2 * n) + rows_of(problem.conditions);
  std::vector<Term*> terms;
  std::vector<std::vector<double>> rows;  // the powers of the scales, the logarithm, the weight
  for (std::vector<Term>* part : {&problem.equations, &problem.conditions}) {
    const bool is_condition = part == &problem.conditions;
    for (Term& term : *part | std::views::filter(is_known)) {
      std::vector<double> row(term.symbol.order.begin(), term.symbol.order.end());
      row.resize(width);
      row[expr::axis_count + term.symbol.index] = 1;
      row[expr::axis_count + (is_condition ? 2 * n : n) + term.row] = 1;
      row.insert(row.end(),
                 {std::log(std::abs(term.coefficient)), is_condition ? slight_weight : 1});
      rows.push_back(row);
      terms.push_back(&term);
    }
  }
  const Tensor table = compute::to_tensor(rows);
  const Tensor powers = table.slice(1, 0, -2);
  Tensor logarithms = table.slice(1, -2, -1);
  Tensor weights = table.slice(1, -1);
  for (int round = 0; round < balancing_rounds; ++round) {
    const Tensor scales = std::get<0>(
        at::linalg_lstsq(powers.mul(weights), logarithms.mul(weights), std::nullopt, "gelsd"));
    logarithms = logarithms.sub(powers.mm(scales));
    if (logarithms.max().item<double>() < 1) break;
    weights = table.slice(1, -1).mul(logarithms.exp().clamp(slight_weight, 1));
  }
  const std::vector<double> sizes = compute::to_vector(logarithms.exp());
  for (std::size_t m = 0; m < terms.size(); ++m)
    terms[m]->coefficient = std::copysign(sizes[m], terms[m]->coefficient);

  // A nonlinear condition's coefficients may be anything, so they get values that cancel nothing.
  for (int m = 0; Term& term : problem.conditions) {
    if (!is_known(term)) term.coefficient = 1 + std::fmod(++m * std::numbers::phi, 1);
  }
}

/// What a term makes of a mode of amplitude 1.
Complex effect_of(const Term& term, expr::Axis normal, Complex s, Complex lambda) {
  Complex effect = term.coefficient;
  for (const expr::Axis axis : expr::all_axes) {
    const Complex along_face(0, 1 / std::sqrt(1.0 + static_cast<int>(axis)));
    for (int n = 0; n < term.symbol.order[axis]; ++n)
      effect *= axis == normal ? lambda : axis == expr::T ? s : along_face;
  }
  return effect;
}

/// The equations as A v = lambda E v, where v holds each component's lower normal derivatives.
struct Pencil {
  Pencil(const FrozenProblem& problem, Complex s) {
    std::vector<int> lengths(problem.components, 1);
    for (const Term& term : problem.equations) {
      int& length = lengths[term.symbol.index];
      length = std::max(length, term.symbol.order[problem.normal]);
    }
    for (const int length : lengths) starts.push_back(starts.back() + length);
    a = at::zeros({starts.back(), starts.back()}, at::kComplexDouble);
    e = a.clone();
    auto left = a.accessor<Complex, 2>();
    auto right = e.accessor<Complex, 2>();
    for (const Term& term : problem.equations) {
      const int component = term.symbol.index;
      const Index place = starts[component] + term.symbol.order[problem.normal];
      const Complex effect = effect_of(term, problem.normal, s, 1);
      if (place < starts[component + 1]) {
        left[term.row][place] += effect;
      } else {
        right[term.row][place - 1] -= effect;
      }
    }
    for (Index row = problem.components, place = 0; place < starts.back(); ++place) {
      if (std::ranges::binary_search(starts, place)) continue;
      left[row][place] = right[row][place - 1] = 1;
      ++row;
    }
  }

  std::vector<Index> starts{0};  // of each component in v, and the end
  Tensor a;
  Tensor e;
};

struct Modes {
  std::vector<Complex> roots{};  // of the incoming ones
  Tensor amplitudes{};           // [components, roots]
  int independent = 0;           // fewer than the roots where a double one has a single vector
  int outgoing = 0;
};

int rank_of(const Tensor& singular_values, double zero) {
  return singular_values.gt(zero).sum().item<int>();
}

std::optional<Modes> find_modes(const FrozenProblem& problem, Complex s) {
  const Pencil pencil(problem, s);
  const Tensor inverse = std::get<0>(at::linalg_solve_ex(pencil.a.sub(pencil.e, shift), pencil.e));
  if (!(inverse.norm().item<double>() < 1 / no_effect)) return std::nullopt;
  const auto [values, vectors] = at::linalg_eig(inverse);  // 1 / (lambda - shift)

  Modes modes;
  std::vector<Tensor> incoming;
  for (Index m = 0; m < values.numel(); ++m) {
    const Complex value = values.accessor<Complex, 1>()[m];
    // Cayley's transform: 1 on the imaginary axis and at infinity, and less on the left.
    const double modulus = std::abs(1.0 + (2 * shift.real() * value));
    if (modulus > 1 + margin) ++modes.outgoing;
    if (modulus > 1 - margin) continue;
    modes.roots.push_back(shift + (1.0 / value));
    incoming.push_back(vectors.select(1, m));
  }
  if (incoming.empty()) return modes;
  const Tensor states = at::stack(incoming, 1);
  modes.independent = rank_of(at::linalg_svdvals(states), same_mode);
  const Tensor amplitudes =
      states.index_select(0, at::tensor(pencil.starts, at::kLong).slice(0, 0, -1));
  modes.amplitudes = amplitudes.div(amplitudes.abs().amax(0));
  return modes;
}

/// [conditions, modes]. Each row is divided by the size of its terms, so that what is left where
/// they cancel is rounding.
Tensor conditions_on(const Modes& modes, const FrozenProblem& problem, Complex s) {
  const Index rows = std::max(rows_of(problem.conditions), 1);
  const Tensor matrix = at::zeros({rows, std::ssize(modes.roots)}, at::kComplexDouble);
  auto entries = matrix.accessor<Complex, 2>();
  const auto amplitudes = modes.amplitudes.accessor<Complex, 2>();
  std::vector sizes(rows, std::numeric_limits<double>::min());
  for (const Term& term : problem.conditions) {
    for (Index m = 0; m < std::ssize(modes.roots); ++m) {
      const Complex effect = effect_of(term, problem.normal, s, modes.roots[m]);
      entries[term.row][m] += effect * amplitudes[term.symbol.index][m];
      sizes[term.row] = std::max(sizes[term.row], std::abs(effect));
    }
  }
  return matrix.div(compute::to_tensor(sizes).unsqueeze(1));
}

Verdict judge_at(const FrozenProblem& problem, Complex s, int order) {
  const std::optional<Modes> modes = find_modes(problem, s);
  if (!modes) return {};
  Verdict verdict{.needed = modes->independent,
                  .is_complete = modes->independent + modes->outgoing == order};
  if (verdict.needed == 0) return verdict;
  const auto [left, values, right] = at::linalg_svd(conditions_on(*modes, problem, s));
  verdict.fixed = rank_of(values, no_effect);
  if (!verdict.is_lacking()) return verdict;

  const Tensor moved = modes->amplitudes.mm(right.slice(0, verdict.fixed).mH()).abs().amax(1);
  const std::vector<double> shares = compute::to_vector(moved.div(moved.max()));
  for (int component = 0; component < problem.components; ++component) {
    if (shares[component] > same_mode) verdict.loose.push_back(component);
  }
  return verdict;
}

Verdict judge_whole(FrozenProblem problem, int order) {
  if (problem.equations.empty() || !std::ranges::all_of(problem.equations, is_known)) return {};
  balance(problem);
  Verdict verdict;
  for (const Complex s : trial_rates) {
    verdict = judge_at(problem, s, order);
    if (!verdict.is_lacking()) break;
  }
  return verdict;
}

Verdict judge_principal_part(const FrozenProblem& problem, int order) {
  FrozenProblem part = problem;
  part.equations = principal_part(problem.equations, problem.components);
  Verdict verdict = judge_whole(part, order);
  if (!verdict.is_lacking() || problem.components == 1) return verdict;

  // A system has other weights than the least, and a condition may act through a derivative that
  // they make principal: a gas's pressure at an outlet fixes the divergence of its velocity.
  for (const Term& term : problem.equations) {
    const bool is_derivative = is_known(term) && expr::total_order(term.symbol.order) > 0;
    if (is_derivative && std::ranges::count(part.equations, term) == 0)
      part.equations.push_back(term);
  }
  const Verdict second = judge_whole(part, order);
  return second.needed >= verdict.needed && !second.is_lacking() ? Verdict{} : verdict;
}

}  // namespace

Verdict judge(const FrozenProblem& problem) {
  const int order = system_order(problem.equations, problem.components, problem.normal);
  FrozenProblem wavy = problem;
  std::erase_if(wavy.equations, [](const Term& term) { return term.coefficient == 0; });

  const auto is_along_face = [&](const Term& term) {
    const expr::MultiIndex& orders = term.symbol.order;
    return expr::total_order(orders) > orders[problem.normal] + orders[expr::T];
  };
  FrozenProblem flat = wavy;
  const auto dropped =
      std::erase_if(flat.equations, is_along_face) + std::erase_if(flat.conditions, is_along_face);
  Verdict verdict = judge_principal_part(flat, order);
  if (verdict.is_lacking() || dropped == 0) return verdict;

  const bool is_complete = verdict.is_complete;
  verdict = judge_principal_part(wavy, order);
  verdict.is_complete |= is_complete;
  return verdict;
}

}  // namespace tppinn::problem
