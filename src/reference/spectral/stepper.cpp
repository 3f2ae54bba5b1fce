#include "reference/spectral/stepper.hpp"

#include <ATen/ops/eye.h>
#include <ATen/ops/imag.h>
#include <ATen/ops/real.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/zeros.h>

#include <algorithm>

#include "reference/spectral/phi.hpp"
#include "tppinn/problem/grid.hpp"

namespace tppinn::reference {
namespace {

constexpr Index first_field_row = expr::axis_count;
constexpr std::size_t steps_remembered = 4;

}  // namespace

Stepper::Stepper(const problem::Problem& problem, const SplitSystem& system,
                 std::array<Index, 2> points, Scheme scheme, const comm::Communicator& ranks,
                 at::Device place)
    : system_(&system),
      scheme_(scheme),
      ranks_(ranks),
      fourier_(problem.domain, points, ranks, place),
      needed_(fields_in(system.rest())),
      uses_time_(std::ranges::count(symbols_in(system.rest()), expr::Symbol::coordinate(expr::T)) >
                 0),
      tape_(compile_on_grid(needed_, system.rest())),
      program_(compute::upload(tape_.program(), place)) {
  ranks.together([&] { matrices_ = system.matrices(fourier_.wavenumbers()); });
  const Index modes = fourier_.wavenumbers().size(1);
  const Index size = std::ssize(system.state());
  const Index needed = std::ssize(needed_);
  rows_ = at::zeros({rest_row(stage_count), compute::round_up(modes, kernels::mode_granule)},
                    at::TensorOptions(place).dtype(at::kComplexDouble));
  const auto rows = [&](Index first, Index count) {
    return rows_.narrow(0, first, count).narrow(1, 0, modes);
  };
  state_ = rows(0, size);

  // A cache line of padding keeps the registers in different sets of the cache.
  const Tensor& coordinates = fourier_.coordinates();
  registers_ =
      at::zeros({tape_.registers(), coordinates.size(1) + 8}, coordinates.options().device(place))
          .narrow(1, 0, coordinates.size(1));
  registers_.narrow(0, 0, 2).copy_(coordinates);

  derivative_matrix_ = at::zeros({modes, needed, size}, at::kComplexDouble);
  for (Index n = 0; n < needed; ++n) {
    derivative_matrix_.select(2, system.position(needed_[n]))
        .select(1, n)
        .copy_(derivative_factor(fourier_.wavenumbers(), needed_[n].order));
  }
  // Real matrices, which even derivatives give, are a quarter of the work.
  std::array matrices{&matrices_.linear, &matrices_.forcing, &derivative_matrix_};
  if (std::ranges::none_of(matrices,
                           [](Tensor* each) { return at::imag(*each).any().item<bool>(); })) {
    for (Tensor* each : matrices) *each = at::real(*each).contiguous();
  }
  Combination derivatives(rows_, modes);
  derivatives.set(rest_row(0), {{derivative_matrix_, 0}});
  differentiate_ = derivatives.plan();
  for (int stage = 0; stage < stage_count; ++stage) {
    to_grid_.at(stage) = fourier_.plan(registers_.narrow(0, first_field_row, needed),
                                       rows(rest_row(stage), needed), Direction::Inverse);
    to_modes_.at(stage) = fourier_.plan(registers_.narrow(0, tape_.inputs(), tape_.outputs()),
                                        rows(rest_row(stage), tape_.outputs()), Direction::Forward);
  }

  std::vector<expr::Real> initial;
  for (const expr::Symbol& symbol : system.state()) initial.push_back(problem.initial.at(symbol));
  const auto places = compute::to_rows(registers_.narrow(0, 0, expr::axis_count));
  const Tensor values = compute::to_tensor(problem::evaluate_at(initial, places)).to(place);
  const Plan from_values = [forward = fourier_.plan(values, state_, Direction::Forward),
                            state = state_, normalization = fourier_.normalization().to(place),
                            differentiate = differentiate_] {
    forward();
    state.mul_(normalization);
    differentiate();
  };
  from_values();
  round_trip_ = [inverse = fourier_.plan(values, state_, Direction::Inverse), from_values] {
    inverse();
    from_values();
  };
}

Index Stepper::rest_row(int stage) const {
  return (2 * std::ssize(system_->state())) +
         (stage * std::max<Index>(tape_.outputs(), std::ssize(needed_)));
}

const Stepper::Tableau& Stepper::tableau(double step) {
  const auto known = std::ranges::find(tableaus_, step, &Tableau::step);
  if (known != tableaus_.end()) return *known;
  if (tableaus_.size() == steps_remembered) tableaus_.erase(tableaus_.begin());

  const auto [half, whole] = phi_functions(matrices_.linear.mul(step));
  const Tensor identity = at::eye(state_.size(0), half[0].options()).expand_as(half[0]);
  const Tensor forcing = matrices_.forcing.mul(fourier_.normalization().mul(step).view({-1, 1, 1}));
  const auto rest = [&](int stage, const Tensor& matrix, double factor) {
    return Combination::Term{matrix.bmm(forcing).mul(factor), rest_row(stage)};
  };
  const Combination::Term half_way{half[0], 0};
  const Combination::Term all_the_way{whole[0], 0};

  std::vector<Combination> sums(stage_count, Combination(rows_, state_.size(1)));
  // A trial state is needed only for its derivatives. The new state cannot be summed in place.
  const auto next = [&](int stage, std::vector<Combination::Term> terms) {
    if (stage + 1 == stage_count) {
      sums.back().set(state_.size(0), terms);
      sums.back().set(0, {{identity, state_.size(0)}});
      terms = {{identity, 0}};
    }
    for (Combination::Term& term : terms) term.matrix = derivative_matrix_.bmm(term.matrix);
    sums[stage].set(rest_row((stage + 1) % stage_count), terms);
  };
  if (scheme_ == Scheme::IntegratingFactor) {
    next(0, {half_way, rest(0, half[0], 0.5)});
    next(1, {half_way, rest(1, identity, 0.5)});
    next(2, {all_the_way, rest(2, half[0], 1)});
    next(3, {all_the_way, rest(0, whole[0], 1.0 / 6), rest(1, half[0], 1.0 / 3),
             rest(2, half[0], 1.0 / 3), rest(3, identity, 1.0 / 6)});
  } else {
    const Tensor middle = whole[2].sub(whole[3], 2);
    next(0, {half_way, rest(0, half[1], 0.5)});
    next(1, {half_way, rest(1, half[1], 0.5)});
    next(2, {all_the_way, rest(0, half[0].bmm(half[1]).sub(half[1]), 0.5), rest(2, half[1], 1)});
    next(3, {all_the_way, rest(0, whole[1].sub(whole[2], 3).add(whole[3], 4), 1),
             rest(1, middle, 2), rest(2, middle, 2), rest(3, whole[3].mul(4).sub(whole[2]), 1)});
  }

  Tableau& made = tableaus_.emplace_back(Tableau{.step = step, .sums = {}});
  std::ranges::transform(sums, made.sums.begin(), &Combination::plan);
  return made;
}

void Stepper::advance(double time, double step, const problem::Interval& span) {
  constexpr std::array<double, stage_count> fractions{0, 0.5, 0.5, 1};
  // More than the rounding in a jump's time, however the config has written it.
  const double margin =
      std::min(1e-14 * std::max(std::abs(span.lower), std::abs(span.upper)), span.length() / 2);
  const Tableau& chosen = tableau(step);
  for (int stage = 0; stage < stage_count; ++stage) {
    const double now = time + (fractions.at(stage) * step);
    to_grid_.at(stage)();
    kernels::run(
        kernels::Evaluate{.program = static_cast<const expr::Instruction*>(program_.data_ptr()),
                          .length = static_cast<int>(tape_.program().size()),
                          .registers = registers_.data_ptr<double>(),
                          .points = registers_.size(1),
                          .stride = registers_.stride(0),
                          .time_row = uses_time_ ? expr::T : -1,
                          .time = std::min(std::max(now, span.lower + margin), span.upper - margin),
                          .on_card = registers_.is_cuda()});
    to_modes_.at(stage)();
    chosen.sums.at(stage)();
  }
}

bool Stepper::is_finite() const { return !ranks_.any(!state_.sum().isfinite().item<bool>()); }

Tensor Stepper::sample(std::span<const expr::Symbol> symbols, std::array<Index, 2> points) const {
  std::vector<Tensor> modes;
  for (const expr::Symbol& symbol : symbols) {
    Tensor& row = modes.emplace_back(state_[system_->position(symbol)].cpu());
    if (symbol.order != expr::MultiIndex{})
      row = row.mul(derivative_factor(fourier_.wavenumbers(), symbol.order));
  }
  return fourier_.sample(at::stack(modes), points);
}

}  // namespace tppinn::reference
