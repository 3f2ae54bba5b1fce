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

Fourier::Pointwise initial_data(const problem::Problem& problem, const Tensor& coordinates) {
  return [&problem, coordinates](const Tensor& values, comm::Range points) {
    return [=, &problem] {
      std::vector<expr::Real> initial;
      for (const expr::Symbol& symbol : problem.state())
        initial.push_back(problem.initial.at(symbol));
      auto places = compute::to_rows(coordinates.narrow(1, points.first, points.count));
      places.emplace_back(points.count, 0.0);
      values.narrow(0, 0, std::ssize(initial))
          .copy_(compute::to_tensor(problem::evaluate_at(initial, places)));
    };
  };
}

}  // namespace

Stepper::Stepper(const problem::Problem& problem, const SplitSystem& system, Points points,
                 Scheme scheme, const comm::Communicator& ranks, at::Device place)
    : system_(&system),
      scheme_(scheme),
      place_(place),
      needed_(fields_in(system.rest())),
      tape_(compile_on_grid(needed_, system.rest())),
      fourier_(problem.domain, points, ranks, place,
               std::max<Index>({std::ssize(system.state()), std::ssize(needed_), tape_.outputs()})),
      program_(tape_, place) {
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
  // Only the rank that has a singular mode finds it.
  bool is_singular = false;
  fourier_.ranks().together([&] {
    try {
      matrices_ = system_->matrices(wavenumbers);
    } catch (const NotApplicable&) {
      is_singular = true;
    }
  });
  if (fourier_.ranks().any(is_singular)) throw NotApplicable(SplitSystem::singular_mode);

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
  const Tensor coordinates = fourier_.coordinates();
  places_ =
      new_view({reads_space(system_->rest()) ? problem.domain.dimensions() : 0, fourier_.points()},
               at::kDouble, place_);
  places_.copy_(coordinates.narrow(0, 0, places_.size(0)));
  const Index lanes =
      place_.is_cuda() ? std::min(fourier_.points(), gpu_slots) : at::get_num_threads() * core_run;
  registers_ = new_view({tape_.registers(), lanes + row_padding}, at::kDouble, place_);
  const auto rows = [&](Index first, Index count) {
    return rows_.narrow(0, first, count).narrow(1, 0, fourier_.modes());
  };
  for (int stage = 0; stage < stage_count; ++stage) {
    rests_.at(stage) = fourier_.plan(rows(rest_row(stage), std::ssize(needed_)),
                                     std::bind_front(&Stepper::plan_rest, this),
                                     rows(rest_row(stage), tape_.outputs()));
  }

  Combination scaling(rows_, classes_);
  scaling.set(0, {{normalization_.mul(at::eye(state_.size(0), at::kDouble)), 0}});
  const auto into_state = [&](const Tensor& from, const Fourier::Pointwise& work) {
    return [transform = fourier_.plan(from, work, state_), scale = scaling.plan(),
            differentiate = differentiate_] {
      transform();
      scale();
      differentiate();
    };
  };
  round_trip_ =
      into_state(state_, [](const Tensor& /*values*/, comm::Range /*points*/) { return [] {}; });
  into_state(rows(0, 0), initial_data(problem, coordinates))();
}

Plan Stepper::plan_rest(const Tensor& values, comm::Range points) const {
  const Index run = place_.is_cuda() ? 1 : core_run;
  return [this, work = kernels::Evaluate{
                    .program = program_.instructions(),
                    .length = program_.length(),
                    .registers = doubles(registers_),
                    .slots = (registers_.size(1) - row_padding) / run,
                    .run = run,
                    .register_stride = registers_.stride(0),
                    .places = places_.numel() > 0 ? doubles(places_) + points.first : nullptr,
                    .values = doubles(values),
                    .points = points.count,
                    .place_stride = places_.stride(0),
                    .stride = values.stride(0),
                    .coordinates = static_cast<int>(places_.size(0)),
                    .fields = static_cast<int>(needed_.size()),
                    .outputs = tape_.outputs(),
                    .time = 0}]() mutable {
    work.time = time_;
    launch(work, place_);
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
    time_ = std::min(std::max(now, span.lower + margin), span.upper - margin);
    rests_.at(stage)();
    chosen.sums.at(stage)();
  }
}

bool Stepper::is_finite() const {
  const Tensor flag = at::zeros({1}, registers_.options());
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
