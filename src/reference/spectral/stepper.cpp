#include "reference/spectral/stepper.hpp"

#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/zeros.h>

#include <algorithm>
#include <cstring>

#include "reference/spectral/kernels.hpp"
#include "reference/spectral/phi.hpp"
#include "tppinn/problem/grid.hpp"

namespace tppinn::reference {
namespace {

constexpr Index first_field_row = expr::axis_count;
constexpr std::size_t steps_remembered = 4;

at::Device kokkos_place() {
  const int card = kernels::start();
  return card < 0 ? at::Device(at::kCPU)
                  : at::Device(at::kCUDA, static_cast<at::DeviceIndex>(card));
}

expr::Tape compile(const std::vector<expr::Symbol>& fields, const std::vector<expr::Real>& rest) {
  std::vector<expr::Symbol> inputs;
  inputs.reserve(expr::axis_count + fields.size());
  for (const expr::Axis axis : expr::all_axes) inputs.push_back(expr::Symbol::coordinate(axis));
  inputs.insert(inputs.end(), fields.begin(), fields.end());
  return {inputs, rest};
}

double* raw(const Tensor& tensor) { return static_cast<double*>(tensor.data_ptr()); }

void combine(const Tensor& result,
             std::initializer_list<std::pair<const Tensor&, const Tensor&>> terms) {
  kernels::Combine work{
      .result = raw(result), .rows = result.size(0), .modes = result.size(1), .terms = {}};
  std::ranges::transform(terms, work.terms, [](const auto& term) {
    return kernels::Combine::Term{raw(term.first), raw(term.second), term.second.size(0)};
  });
  kernels::run(work);
}

}  // namespace

Stepper::Stepper(const problem::Problem& problem, const SplitSystem& system,
                 std::array<Index, 2> points, Scheme scheme, const comm::Communicator& ranks)
    : system_(&system),
      scheme_(scheme),
      ranks_(ranks),
      place_(kokkos_place()),
      fourier_(problem.domain, points, ranks, place_),
      needed_(fields_in(system.rest())),
      tape_(compile(needed_, system.rest())) {
  ranks.together([&] { matrices_ = system.matrices(fourier_.wavenumbers()); });
  const auto bytes = std::as_bytes(std::span(tape_.program()));
  program_ = at::empty({std::ssize(bytes)}, at::kByte);
  std::memcpy(program_.data_ptr(), bytes.data(), bytes.size());
  program_ = program_.to(place_);

  sources_ = at::empty({std::ssize(needed_)}, at::TensorOptions(place_).dtype(at::kLong));
  factors_ = at::empty({std::ssize(needed_), fourier_.wavenumbers().size(1)},
                       at::TensorOptions(place_).dtype(at::kComplexDouble));
  derivatives_ = at::empty_like(factors_);
  for (Index n = 0; n < std::ssize(needed_); ++n) {
    sources_[n].fill_(system.position(needed_[n]));
    factors_[n].copy_(derivative_factor(fourier_.wavenumbers(), needed_[n].order));
  }
  const Tensor& coordinates = fourier_.coordinates();
  registers_ =
      at::zeros({tape_.registers(), coordinates.size(1)}, coordinates.options().device(place_));
  registers_.narrow(0, 0, 2).copy_(coordinates);

  std::vector<expr::Real> initial;
  for (const expr::Symbol& symbol : system.state()) initial.push_back(problem.initial.at(symbol));
  const auto places = compute::to_rows(registers_.narrow(0, 0, expr::axis_count));
  state_ = transformed(compute::to_tensor(problem::evaluate_at(initial, places)).to(place_));
  trial_ = at::empty_like(state_);
}

Tensor Stepper::transformed(const Tensor& values) const {
  return fourier_.forward(values).mul_(fourier_.normalization().to(place_));
}

const Stepper::Coefficients& Stepper::coefficients(double step) {
  const auto known = std::ranges::find(known_steps_, step, &Coefficients::step);
  if (known != known_steps_.end()) return *known;
  if (known_steps_.size() == steps_remembered) known_steps_.erase(known_steps_.begin());

  const auto [half, whole] = phi_functions(matrices_.linear.mul(step));
  const Tensor forcing = matrices_.forcing.mul(fourier_.normalization().mul(step).view({-1, 1, 1}));
  const auto stored = [&](const Tensor& matrix) {
    return matrix.permute({1, 2, 0}).contiguous().to(place_);
  };
  const auto weight = [&](const Tensor& matrix, double factor) {
    return stored(matrix.bmm(forcing).mul(factor));
  };
  Coefficients& c = known_steps_.emplace_back();
  c.step = step;
  c.whole = stored(whole[0]);
  c.half = stored(half[0]);
  if (scheme_ == Scheme::IntegratingFactor) {
    c.a21 = weight(half[0], 0.5);
    c.a32 = stored(forcing.mul(0.5));
    c.a41 = weight(half[0], 0);
    c.a43 = weight(half[0], 1);
    c.b1 = weight(whole[0], 1.0 / 6);
    c.b23 = weight(half[0], 1.0 / 3);
    c.b4 = stored(forcing.div(6));
  } else {
    c.a21 = c.a32 = weight(half[1], 0.5);
    c.a41 = weight(half[0].bmm(half[1]).sub(half[1]), 0.5);
    c.a43 = weight(half[1], 1);
    c.b1 = weight(whole[1].sub(whole[2], 3).add(whole[3], 4), 1);
    c.b23 = weight(whole[2].sub(whole[3], 2), 2);
    c.b4 = weight(whole[3].mul(4).sub(whole[2]), 1);
  }
  return c;
}

Tensor Stepper::rest(const Tensor& state, double time) {
  if (!needed_.empty()) {
    kernels::run(kernels::Differentiate{raw(derivatives_), raw(factors_), raw(state),
                                        sources_.const_data_ptr<Index>(), factors_.size(0),
                                        factors_.size(1)});
    registers_.narrow(0, first_field_row, std::ssize(needed_))
        .copy_(fourier_.inverse(derivatives_));
  }
  kernels::run(kernels::Evaluate{static_cast<const expr::Instruction*>(program_.data_ptr()),
                                 static_cast<int>(tape_.program().size()), raw(registers_),
                                 registers_.size(1), expr::T, time});
  return fourier_.forward(registers_.narrow(0, tape_.inputs(), tape_.outputs()));
}

void Stepper::advance(double time, double step, const problem::Interval& span) {
  const Coefficients& c = coefficients(step);
  const double margin = 1e-14 * std::max(std::abs(span.lower), std::abs(span.upper));
  const auto at = [&](double fraction) {
    return std::min(std::max(time + (fraction * step), span.lower + margin), span.upper - margin);
  };
  const Tensor n1 = rest(state_, at(0));
  combine(trial_, {{c.half, state_}, {c.a21, n1}});
  const Tensor n2 = rest(trial_, at(0.5));
  combine(trial_, {{c.half, state_}, {c.a32, n2}});
  const Tensor n3 = rest(trial_, at(0.5));
  combine(trial_, {{c.whole, state_}, {c.a41, n1}, {c.a43, n3}});
  const Tensor n4 = rest(trial_, at(1));
  combine(trial_, {{c.whole, state_}, {c.b1, n1}, {c.b23, n2}, {c.b23, n3}, {c.b4, n4}});
  std::swap(state_, trial_);
}

void Stepper::keep_real() { state_ = transformed(fourier_.inverse(state_).contiguous()); }

bool Stepper::is_finite() const { return !ranks_.any(!state_.sum().isfinite().item<bool>()); }

Tensor Stepper::sample(std::span<const expr::Symbol> symbols, std::array<Index, 2> points) const {
  std::vector<Tensor> modes;
  for (const expr::Symbol& symbol : symbols) {
    modes.push_back(state_[system_->position(symbol)].cpu().mul(
        derivative_factor(fourier_.wavenumbers(), symbol.order)));
  }
  return fourier_.sample(at::stack(modes), points);
}

}  // namespace tppinn::reference
