#include "tppinn/march/bench.hpp"

#include "march/consensus.hpp"
#include "tppinn/march/job.hpp"
#include "tppinn/march/planning.hpp"

namespace tppinn::march {

std::vector<StepTiming> time_steps(const Setting& setting, Index steps, double seconds) {
  const comm::Communicator& ranks = setting.ranks();
  double compute = 0;
  double reduce = 0;
  Progress first;
  decide_on_root(ranks, first, [&] {
    first.attempt = plan_attempt(setting, {}, 1, setting.domain().time().lower);
  });
  Stage stage(setting, first.attempt, std::nullopt,
              {.compute_seconds = &compute, .reduce_seconds = &reduce});

  std::vector<StepTiming> timings;
  for (const problem::OptimizerPlan& plan : stage.design().optimizers) {
    const auto optimizer = optimize::Optimizer::create(plan, setting.placement);
    Tensor trained = stage.first_trained(std::nullopt);
    optimize::State state;
    stage.use_fixed_points();
    const auto step = [&](Index number) {
      if (resamples(setting.config.training.stage(1), plan)) stage.resample(trained, number);
      const double loss = optimizer->step(stage, trained, state).before.loss;
      setting.device().synchronize();
      return loss;
    };

    const double first_loss = step(0);
    compute = reduce = 0;
    const Job clock{};
    Index taken = 0;
    while (steps > 0 ? taken < steps : ranks.agree(clock.seconds()) < seconds || taken == 0)
      step(++taken);

    const Tensor sums = compute::to_tensor(std::vector{clock.seconds(), compute, reduce});
    ranks.sum(sums);
    const auto mean = compute::to_vector(sums.div(taken * ranks.size()));
    timings.push_back({.method = plan.method,
                       .steps = taken,
                       .parameters = trained.numel(),
                       .points = stage.design().interior_points,
                       .total = mean[0],
                       .compute = mean[1],
                       .reduce = mean[2],
                       .solve = mean[0] - mean[1] - mean[2],
                       .loss = first_loss});
  }
  return timings;
}

}  // namespace tppinn::march
