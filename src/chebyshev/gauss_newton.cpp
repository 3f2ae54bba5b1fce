#include "tppinn/chebyshev/gauss_newton.hpp"

#include <ATen/ops/zeros_like.h>

#include <numeric>

namespace tppinn::chebyshev {
namespace {

// From a guess that is any good, three or four steps do.
constexpr std::size_t most_steps = 12;
constexpr int most_halvings = 5;
constexpr std::size_t most_iterations = 1000;
// A step sets out to shrink the residual by no more than this: the linear model is no better, or,
// in a linear problem, float32 is not.
constexpr double nonlinear_forcing = 0.02;
constexpr double linear_forcing = 1e-3;
// Conjugate gradients have settled when their last gains are this little of the loss that is left.
// They look back over a few iterations, and over more once they have shown themselves slow.
constexpr double least_gain = 0.03;
constexpr std::size_t least_look_back = 4;
constexpr std::size_t look_back_share = 4;
// However much gains may matter, they are followed only this much further.
constexpr double deepest = 1e-3;
// The prediction is a difference, which rounding spoils below this part of the loss before.
constexpr double least_prediction = 1e-3;
// A loss this near the predicted one is the least there is.
constexpr double near_prediction = 1.2;

}  // namespace

GaussNewton::GaussNewton(LeastSquares& problem, std::function<void()> poll)
    : problem_(&problem), poll_(std::move(poll)) {}

bool GaussNewton::has_settled(const std::vector<double>& gains, double negligible,
                              double matter) const {
  if (!preconditioner_->is_direct())
    negligible = std::clamp(matter, deepest * negligible, negligible);
  const std::size_t least = preconditioner_->is_direct() ? 1 : least_look_back;
  const auto recent = static_cast<Index>(std::max(least, gains.size() / look_back_share));
  return std::ssize(gains) > recent && std::reduce(gains.end() - recent, gains.end()) < negligible;
}

double GaussNewton::dot(const Tensor& a, const Tensor& b) const {
  const Tensor sum = a.view(-1).dot(b.view(-1)).to(at::kDouble);
  problem_->mesh().placement.ranks.sum(sum);
  return sum.item<double>();
}

// The right side is scaled to one, which keeps float32 far from underflow.
Tensor GaussNewton::conjugate_gradients(const Tensor& right_side, const Criterion& is_done) {
  const double square = dot(right_side, right_side);
  if (square == 0) return right_side;
  const Tensor residual = right_side.div(std::sqrt(square)).to(preconditioner_->precision());
  const Tensor solution = at::zeros_like(residual);
  Tensor direction = preconditioner_->apply(residual);
  double alignment = dot(residual, direction);
  for (std::vector<double> gains; gains.size() < most_iterations; ++iterations_) {
    poll_();
    const Tensor image = problem_->normal_product(direction);
    const double length = alignment / dot(direction, image);
    if (!(length > 0 && std::isfinite(length))) break;
    gains.push_back(square * length * alignment);
    solution.add_(direction, length);
    if (is_done(gains)) break;
    const Tensor next = preconditioner_->apply(residual.sub_(image, length));
    const double before = std::exchange(alignment, dot(residual, next));
    direction = next.add_(direction, alignment / before);
  }
  return solution.to(at::kDouble).mul_(std::sqrt(square));
}

GaussNewton::Descent GaussNewton::descend(const Linearization& here, double enough, double matter) {
  const double forcing = problem_->is_linear() ? linear_forcing : nonlinear_forcing;
  const double goal = std::max(forcing * forcing * here.loss(), enough / 2);
  double predicted = here.loss();
  Tensor step = conjugate_gradients(here.projection.neg(), [&](const std::vector<double>& gains) {
    predicted -= gains.back();
    return predicted <= goal || has_settled(gains, least_gain * predicted, matter);
  });
  return {std::move(step), predicted, predicted > std::max(goal, least_prediction * here.loss())};
}

Fit GaussNewton::minimize(Tensor coefficients, double enough, double matter) {
  Fit fit{.coefficients = std::move(coefficients), .path = {}, .starts = {}};
  Linearization here = problem_->linearize(fit.coefficients);
  fit.path.push_back({.terms = here.terms});
  preconditioner_ = Preconditioner::create(*problem_);
  while (here.loss() > enough && fit.stop == Fit::Stop::Stalled && fit.path.size() <= most_steps) {
    const auto [step, predicted, is_least] = descend(here, enough, matter);
    Linearization there = problem_->linearize(fit.coefficients.add(step));
    for (int n = 0; n < most_halvings && !(there.loss() <= here.loss()); ++n)
      there = problem_->linearize(fit.coefficients.add(step.mul_(0.5)));
    if (!(there.loss() <= here.loss())) {
      problem_->linearize(fit.coefficients);
      fit.stop = Fit::Stop::NoDescent;
      break;
    }
    if (is_least && there.loss() < near_prediction * predicted) fit.stop = Fit::Stop::Converged;
    fit.starts.push_back(std::exchange(fit.coefficients, fit.coefficients.add(step)));
    here = std::move(there);
    fit.path.push_back({.terms = here.terms});
  }
  if (here.loss() <= enough) fit.stop = Fit::Stop::Tolerance;
  fit.iterations = iterations_;
  return fit;
}

Tensor GaussNewton::product(const Tensor& vector) const {
  const double size = std::sqrt(dot(vector, vector)) + std::numeric_limits<double>::min();
  const Tensor unit = vector.div(size).to(preconditioner_->precision());
  return problem_->normal_product(unit).to(at::kDouble).mul_(size);
}

Correction GaussNewton::correct(const Tensor& coefficients, double share, double known,
                                double matter) {
  Correction correction{{}, problem_->linearize(coefficients), 0};
  if (!preconditioner_) preconditioner_ = Preconditioner::create(*problem_);
  correction.change = conjugate_gradients(
      correction.before.projection.neg(), [&](const std::vector<double>& gains) {
        correction.gain += gains.back();
        return has_settled(gains, share * (correction.gain + known), matter);
      });
  return correction;
}

}  // namespace tppinn::chebyshev
