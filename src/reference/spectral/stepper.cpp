#include "reference/spectral/stepper.hpp"

#include <ATen/Parallel.h>
#include <ATen/ops/eye.h>
#include <ATen/ops/imag.h>
#include <ATen/ops/real.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/zeros.h>

#include <algorithm>

#include "reference/spectral/launch.hpp"
#include "reference/spectral/phi.hpp"
#include "tppinn/problem/grid.hpp"

namespace tppinn::reference {
namespace {

constexpr std::size_t steps_remembered = 4;
// The points that a tape takes at once: on a core, and in all on a GPU.
constexpr Index core_run = 128;
constexpr Index gpu_slots = 1 << 17;
// A cache line of padding keeps rows in different sets of the cache.
constexpr Index row_padding = 8;

bool reads_space(const std::vector<expr::Real>& expressions) {
  return std::ranges::any_of(symbols_in(expressions), [](const expr::Symbol& symbol) {
    return symbol.kind == expr::Symbol::Kind::Coordinate && symbol.index != expr::T;
  });
}

/// Fills [state, points], a part at a time.
void sample_initial_data(const problem::Problem& problem, const Tensor& coordinates,
                         const Tensor& values) {
  constexpr Index batch = 1 << 16;
  std::vector<expr::Real> initial;
  for (const expr::Symbol& symbol : problem.state()) initial.push_back(problem.initial.at(symbol));
  for (Index first = 0; first < values.size(1); first += batch) {
    auto places = compute::to_rows(coordinates.slice(1, first, first + batch));
    places.emplace_back(places.front().size(), 0.0);
    values.slice(1, first, first + batch)
        .copy_(compute::to_tensor(problem::evaluate_at(initial, places)));
  }
}

}  // namespace

Stepper::Stepper(const problem::Problem& problem, const SplitSystem& system, Points points,
                 Scheme scheme, const comm::Communicator& ranks, at::Device place)
    : system_(&system),
      scheme_(scheme),
      place_(place),
      fourier_(problem.domain, points, ranks, place),
      needed_(fields_in(system.rest())),
      tape_(compile_on_grid(needed_, system.rest())),
      program_(compute::upload(tape_.program(), place)) {
  set_up_modes();
  set_up_grid(problem);
}

void Stepper::set_up_modes() {
  Tensor wavenumbers = fourier_.wavenumbers();
  std::vector<Tensor> signature = system_->signature(wavenumbers);
  signature.push_back(fourier_.normalization());
  classes_ = ModeClasses(at::stack(signature, 1), place_);
  normalization_ = signature.back().index_select(0, classes_.representatives).view({-1, 1, 1});
  wavenumbers = wavenumbers.index_select(1, classes_.representatives);
  signature.clear();
  fourier_.ranks().together([&] { matrices_ = system_->matrices(wavenumbers); });

  const Index size = std::ssize(system_->state());
  derivative_matrix_ =
      at::zeros({wavenumbers.size(1), std::ssize(needed_), size}, at::kComplexDouble);
  for (Index n = 0; n < std::ssize(needed_); ++n) {
    derivative_matrix_.select(2, system_->position(needed_[n]))
        .select(1, n)
        .copy_(derivative_factor(wavenumbers, needed_[n].order));
  }
  // Real matrices, which even derivatives give, are a quarter of the work.
  std::array matrices{&matrices_.linear, &matrices_.forcing, &derivative_matrix_};
  if (std::ranges::none_of(matrices,
                           [](Tensor* each) { return at::imag(*each).any().item<bool>(); })) {
    for (Tensor* each : matrices) *each = at::real(*each).contiguous();
  }

  rows_ =
      new_view({rest_row(stage_count), compute::round_up(fourier_.modes(), kernels::mode_granule)},
               at::kComplexDouble, place_);
  state_ = rows_.narrow(0, 0, size).narrow(1, 0, fourier_.modes());
  Combination derivatives(rows_, classes_);
  derivatives.set(rest_row(0), {{derivative_matrix_, 0}});
  differentiate_ = derivatives.plan();
}

void Stepper::set_up_grid(const problem::Problem& problem) {
  const Index size = state_.size(0);
  const auto needed = static_cast<int>(needed_.size());
  const int coordinates = reads_space(system_->rest()) ? problem.domain.dimensions() : 0;
  const Index points = fourier_.points();
  values_ = new_view({coordinates + std::max<Index>({size, needed, tape_.outputs()}),
                      points + row_padding},
                     at::kDouble, place_)
                .narrow(1, 0, points);
  const Index run = place_.is_cuda() ? 1 : core_run;
  const Index slots = place_.is_cuda() ? std::min(points, gpu_slots) : at::get_num_threads();
  registers_ = new_view({tape_.registers(), (slots * run) + row_padding}, at::kDouble, place_);
  evaluation_ = {.program = compute::items<expr::Instruction>(program_),
                 .length = static_cast<int>(tape_.program().size()),
                 .registers = doubles(registers_),
                 .slots = slots,
                 .run = run,
                 .register_stride = registers_.stride(0),
                 .values = doubles(values_),
                 .points = points,
                 .stride = values_.stride(0),
                 .coordinates = coordinates,
                 .fields = needed,
                 .outputs = tape_.outputs(),
                 .time = 0};

  const auto plan = [&](Index row, Index count, Direction direction) {
    return fourier_.plan(values_.narrow(0, coordinates, count),
                         rows_.narrow(0, row, count).narrow(1, 0, fourier_.modes()), direction);
  };
  for (int stage = 0; stage < stage_count; ++stage) {
    to_grid_.at(stage) = plan(rest_row(stage), needed, Direction::Inverse);
    to_modes_.at(stage) = plan(rest_row(stage), tape_.outputs(), Direction::Forward);
  }
  Combination scaling(rows_, classes_);
  scaling.set(0, {{normalization_.mul(at::eye(size, at::kDouble)), 0}});
  const Plan from_values = [forward = plan(0, size, Direction::Forward), scale = scaling.plan(),
                            differentiate = differentiate_] {
    forward();
    scale();
    differentiate();
  };
  round_trip_ = [inverse = plan(0, size, Direction::Inverse), from_values] {
    inverse();
    from_values();
  };

  const Tensor places = fourier_.coordinates();
  values_.narrow(0, 0, coordinates).copy_(places.narrow(0, 0, coordinates));
  sample_initial_data(problem, places, values_.narrow(0, coordinates, size));
  from_values();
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
  const Tensor forcing = matrices_.forcing.mul(normalization_.mul(step));
  const auto rest = [&](int stage, const Tensor& matrix, double factor) {
    return Combination::Term{matrix.bmm(forcing).mul(factor), rest_row(stage)};
  };
  const Combination::Term half_way{half[0], 0};
  const Combination::Term all_the_way{whole[0], 0};

  std::vector<Combination> sums(stage_count, Combination(rows_, classes_));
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
    evaluation_.time = std::min(std::max(now, span.lower + margin), span.upper - margin);
    launch(evaluation_, place_);
    to_modes_.at(stage)();
    chosen.sums.at(stage)();
  }
}

bool Stepper::is_finite() const {
  const Tensor flag = at::zeros({1}, values_.options());
  launch(kernels::Inspect{doubles(rows_), 2 * state_.size(0) * rows_.size(1), doubles(flag)},
         place_);
  return !fourier_.ranks().any(flag.item<double>() > 0);
}

Tensor Stepper::sample(std::span<const expr::Symbol> symbols, Points points, int keeper) {
  std::vector<Resampler::Series> series;
  for (const expr::Symbol& symbol : symbols)
    series.emplace_back(state_[system_->position(symbol)], symbol.order);
  return resamplers_.try_emplace(points, fourier_, points, place_)
      .first->second.sample(series, keeper);
}

}  // namespace tppinn::reference
