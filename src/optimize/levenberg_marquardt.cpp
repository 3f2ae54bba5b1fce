// Levenberg-Marquardt with geodesic acceleration (Transtrum and Sethna, 2012).
//
// The damped Gauss-Newton step v solves (J'J + lambda I) v = -J'r. A network's valleys are
// curved, so the step is bent to follow them: the same system gives a = -(...)^-1 J' r_vv from
// the residuals' second derivative along v, and the move is v + a/2.
#include "optimize/optimizers.hpp"
#include "tppinn/optimize/cholesky.hpp"

namespace tppinn::optimize {
namespace {

constexpr double first_damping = 1e-3;
constexpr double least_damping = 1e-16;
// Factors on the damping. Bolder ones, up to 5 and 5, took about a tenth more steps.
constexpr double after_failure = 3;
constexpr double after_success = 0.5;
constexpr int most_trials = 20;
// The second difference is taken at this fraction of the step: near enough to be a derivative,
// and far enough to stand clear of float32's rounding.
constexpr double bend_fraction = 0.25;

class LevenbergMarquardt : public Optimizer {
 public:
  explicit LevenbergMarquardt(comm::Placement placement) : placement_(std::move(placement)) {}

  Step step(Objective& objective, Tensor& parameters, State& state) override {
    const Evaluation here = objective.normal_equations(parameters);
    if (!system_) system_.emplace(placement_, parameters.numel());

    double damping = recall(state, "damping", first_damping);
    for (int trial = 0; trial < most_trials; ++trial, damping *= after_failure) {
      system_->factor(here.gram, damping);
      const Tensor velocity = solve(here.gradient.mul(-0.5));
      if (!velocity.isfinite().all().item<bool>()) continue;
      const Tensor bend = objective.bend(parameters, velocity.mul(bend_fraction));
      const Tensor acceleration = solve(bend.div(-bend_fraction * bend_fraction));
      const Tensor candidate = parameters.add(velocity).add_(acceleration, 0.5);

      if (objective.value(candidate).loss < here.loss) {
        parameters = candidate;
        remember(state, "damping",
                 std::max(trial == 0 ? damping * after_success : damping, least_damping));
        return {here};
      }
    }
    return {here, false};
  }

 private:
  // The root's solution, in case the ranks' processors round differently.
  [[nodiscard]] Tensor solve(const Tensor& right_side) const {
    Tensor solution = system_->solve(right_side);
    placement_.ranks.broadcast(solution);
    return solution;
  }

  comm::Placement placement_;
  std::optional<Cholesky> system_;
};

}  // namespace

std::unique_ptr<Optimizer> make_levenberg_marquardt(const comm::Placement& placement) {
  return std::make_unique<LevenbergMarquardt>(placement);
}

}  // namespace tppinn::optimize
