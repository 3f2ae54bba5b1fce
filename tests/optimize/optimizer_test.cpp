#include <ATen/ops/eye.h>
#include <ATen/ops/stack.h>

#include "support/fixtures.hpp"
#include "tppinn/optimize/cholesky.hpp"
#include "tppinn/optimize/line_search.hpp"

namespace tppinn::test {
namespace {

using problem::Method;

/// r = (10 (y - x^2), 1 - x).
class Rosenbrock : public optimize::Objective {
 public:
  optimize::Evaluation value(const Tensor& p) override { return normal_equations(p); }
  optimize::Evaluation gradient(const Tensor& p) override { return normal_equations(p); }
  optimize::Evaluation normal_equations(const Tensor& p) override {
    if (budget-- == 0) throw Interrupted("out of budget");
    const Tensor r = residuals(p);
    const Tensor j = jacobian(p);
    return {.loss = r.dot(r).item<double>(), .gradient = j.t().mv(r).mul(2), .gram = {j.t().mm(j)}};
  }
  Tensor second_difference(const Tensor& p, const Tensor& d) override {
    return jacobian(p).t().mv(residuals(p.add(d)).add(residuals(p.sub(d))).sub(residuals(p), 2));
  }

  [[nodiscard]] Tensor damping_shares(const Tensor& p) const override { return p.mul(0).add(1); }
  [[nodiscard]] Tensor step_scales(const Tensor& p) const override { return damping_shares(p); }
  [[nodiscard]] std::vector<network::Layer> layers(const Tensor& /*p*/) const override {
    return {{2, 0, 0}};
  }
  [[nodiscard]] at::ScalarType precision() const override { return at::kDouble; }

  int budget = -1;  // evaluations until one throws

 private:
  static Tensor residuals(const Tensor& p) {
    return at::stack({p[1].sub(p[0].square()).mul(10), p[0].neg().add(1)});
  }
  static Tensor jacobian(const Tensor& p) {
    return compute::to_tensor({{-20 * p[0].item<double>(), 10}, {-1, 0}});
  }
};

Tensor start() { return compute::to_tensor(std::vector{-1.2, 1.0}); }

Tensor minimise(const problem::OptimizerPlan& plan, int steps) {
  Rosenbrock objective;
  Tensor point = start();
  optimize::State state;
  const auto optimizer = optimize::Optimizer::create(plan, alone());
  for (int n = 0; n < steps; ++n) optimizer->step(objective, point, state);
  return point;
}

TEST(Optimizers, FindRosenbrocksMinimum) {
  const Tensor minimum = compute::to_tensor(std::vector{1.0, 1.0});
  EXPECT_LT(mismatch(minimise({.method = Method::LevenbergMarquardt}, 12), minimum), 1e-10);
  EXPECT_LT(mismatch(minimise({.method = Method::Lbfgs, .history = 5}, 60), minimum), 1e-8);
  EXPECT_LT(mismatch(minimise({.method = Method::Adam, .learning_rate = 0.05}, 3000), minimum),
            1e-3);
  EXPECT_LT(mismatch(minimise({.method = Method::Soap, .steps = 1500, .learning_rate = 0.05}, 1500),
                     minimum),
            1e-3);
}

TEST(Optimizers, RedoAnInterruptedStepFromTheirStateAlone) {
  for (const auto method :
       {Method::LevenbergMarquardt, Method::Adam, Method::Lbfgs, Method::Soap}) {
    const problem::OptimizerPlan plan{.method = method, .history = 3};
    Rosenbrock objective;
    Tensor point = start();
    optimize::State state;
    for (int steps = 0, budget = 0; steps < 12; ++budget) {
      objective.budget = budget;
      try {
        optimize::Optimizer::create(plan, alone())->step(objective, point, state);
      } catch (const Interrupted&) {
        continue;
      }
      ++steps;
      budget = -1;
    }
    EXPECT_TRUE(point.equal(minimise(plan, 12)));
  }
}

TEST(Optimizers, SayWhenTheyCannotDescend) {
  for (const auto method : {Method::LevenbergMarquardt, Method::Lbfgs}) {
    Rosenbrock objective;
    Tensor point = compute::to_tensor(std::vector{1.0, 1.0});
    optimize::State state;
    EXPECT_FALSE(optimize::Optimizer::create({.method = method}, alone())
                     ->step(objective, point, state)
                     .descended);
  }
}

TEST(Adam, FollowsThePublishedRuleWithADecayingRate) {
  Rosenbrock objective;
  Tensor point = start();
  Tensor mean = point.mul(0);
  Tensor square = point.mul(0);
  for (int n = 1; n <= 20; ++n) {
    const Tensor g = objective.gradient(point).gradient;
    mean = mean.mul(0.9).add(g, 0.1);
    square = square.mul(0.999).add(g.square(), 0.001);
    const Tensor unit =
        mean.div(1 - std::pow(0.9, n)).div(square.div(1 - std::pow(0.999, n)).sqrt().add(1e-8));
    point = point.sub(unit, 1e-3 * std::pow(0.9, (n - 1) / 4.0));
  }
  EXPECT_LT(mismatch(minimise({.method = Method::Adam, .decay_steps = 4}, 20), point), 1e-14);
}

TEST(LineSearch, MeetsTheStrongWolfeConditionsFromAnyFirstLength) {
  // Moré and Thuente's first test function, which here overflows far out.
  const auto probe = [](double a) {
    const double spoiled = a > 500 ? std::nan("") : 0;
    return optimize::LinePoint{a, spoiled - (a / ((a * a) + 2)),
                               ((a * a) - 2) / std::pow((a * a) + 2, 2)};
  };
  const optimize::LinePoint origin = probe(0);
  for (const double first : {1e-6, 1e-3, 1.0, 10.0, 1e3}) {
    const auto found = optimize::search_line(probe, origin, first).value_or(origin);
    EXPECT_LE(found.loss, origin.loss + (optimize::wolfe_decrease * found.length * origin.slope))
        << first;
    EXPECT_LE(std::abs(found.slope), -optimize::wolfe_curvature * origin.slope) << first;
  }
}

TEST(Cholesky, SolvesAnIllConditionedSystemStably) {
  for (const Index order : {1, 31, 32, 33, 300}) {
    const Tensor thin = noise({order, (order / 2) + 1}, order);
    const Tensor gram = thin.mm(thin.t());
    const Tensor damped = gram.add(at::eye(order, at::kDouble), 1e-9);
    const Tensor right_side = damped.mv(noise({order}, 1));
    optimize::Cholesky system(comm::Communicator::self(), compute::Device::cpu(2),
                              std::vector<Index>(order));
    const Tensor damping = right_side.mul(0).add(1e-9);
    system.factor(gram.neg(), damping);
    EXPECT_TRUE(system.solve(right_side).isnan().all().item<bool>()) << "not positive definite";
    system.factor(gram.tril().add(gram.mul(std::nan("")).triu(1)), damping);
    EXPECT_LT(mismatch(damped.mv(system.solve(right_side)), right_side), 1e-13) << order;
  }
}

}  // namespace
}  // namespace tppinn::test
