// Levenberg-Marquardt with geodesic acceleration (Transtrum and Sethna, 2012).
//
// The damped Gauss-Newton step v solves (J'J + lambda I) v = -J'r. A network's valleys are
// curved, so the step is bent to follow them: the same system gives a = -(...)^-1 J' r_vv from
// the residuals' second derivative along v, and the move is v + a/2.
#include "optimize/optimizers.hpp"
#include "tppinn/optimize/damped_system.hpp"

namespace tppinn::optimize {
namespace {

constexpr double first_damping = 1e-3;
constexpr double least_damping = 1e-16;
// Factors on the damping. Bolder ones, up to 5 and 5, took about a tenth more steps. Each further
// failure raises it faster, and a gain ratio near one lowers it faster.
constexpr double after_failure = 3;
constexpr double after_success = 0.5;
constexpr double after_high_gain = 0.15;
constexpr double high_gain_ratio = 0.95;
constexpr int most_trials = 12;
// A loss this near the predicted one is the least there is. The prediction is a difference, which
// rounding spoils below a fraction of the loss before.
constexpr double near_prediction = 1.2;
constexpr double least_prediction = 1e-10;
// The second difference is taken at this fraction of the step: near enough to be a derivative,
// and far enough to stand clear of float32's rounding.
constexpr double probe_fraction = 0.25;

class LevenbergMarquardt : public Optimizer {
 public:
  explicit LevenbergMarquardt(comm::Placement placement) : placement_(std::move(placement)) {}

  Step step(Objective& objective, Tensor& parameters, State& state) override {
    const Evaluation here = objective.normal_equations(parameters);
    if (!system_) system_ = DampedSystem::create(placement_, here.gram);

    const Tensor shares = objective.damping_shares(parameters);
    double damping = recall(state, "damping", first_damping);
    for (int trial = 0; trial < most_trials; damping *= after_failure * ++trial) {
      system_->factor(here.gram, shares.mul(damping));
      const Tensor velocity = system_->solve(here.gradient.mul(-0.5));
      if (!velocity.isfinite().all().item<bool>()) continue;
      const Tensor curvature =
          objective.second_difference(parameters, velocity.mul(probe_fraction));
      const Tensor acceleration = system_->solve(curvature.div(-probe_fraction * probe_fraction));
      const Tensor candidate = parameters.add(velocity).add_(acceleration, 0.5);
      const double loss = objective.value(candidate).loss;
      if (!(loss < here.loss)) continue;

      // The loss of the linear model after the step.
      const double predicted = placement_.ranks.agree(
          here.loss +
          here.gradient.div(2).sub_(velocity.mul(shares), damping).dot(velocity).item<double>());
      const bool has_high_gain = here.loss - loss > high_gain_ratio * (here.loss - predicted);
      const double factor = has_high_gain ? after_high_gain : trial == 0 ? after_success : 1;
      remember(state, "damping", std::max(damping * factor, least_damping));
      parameters = candidate;
      return {.before = here,
              .converged = damping <= first_damping && loss < near_prediction * predicted &&
                           loss > least_prediction * here.loss};
    }
    return {here, false};
  }

 private:
  comm::Placement placement_;
  std::unique_ptr<DampedSystem> system_;
};

}  // namespace

std::unique_ptr<Optimizer> make_levenberg_marquardt(const comm::Placement& placement) {
  return std::make_unique<LevenbergMarquardt>(placement);
}

}  // namespace tppinn::optimize
