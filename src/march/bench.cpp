#include "tppinn/march/bench.hpp"

#include "march/consensus.hpp"
#include "tppinn/chebyshev/preconditioner.hpp"
#include "tppinn/march/job.hpp"
#include "tppinn/stage/ansatz.hpp"
#include "tppinn/stage/slab.hpp"

namespace tppinn::march {
namespace {

/// Calls `step` so many times, or for about so many seconds. Returns how often, and the seconds.
std::pair<Index, double> repeat(const comm::Communicator& ranks, Index steps, double seconds,
                                const std::function<void(Index)>& step) {
  const Job clock{};
  Index taken = 0;
  while (steps > 0 ? taken < steps : ranks.agree(clock.seconds()) < seconds || taken == 0)
    step(++taken);
  return {taken, clock.seconds()};
}

/// For batched patches a step is one iteration of conjugate gradients, without its updates.
StepTiming time_iterations(const stage::RunContext& context, const stage::Attempt& attempt,
                           Index steps, double seconds) {
  const std::optional<network::Model> none;
  const stage::Handoff handoff = stage::survey(context, none, attempt.time.lower);
  const network::Architecture architecture = stage::batched_architecture(context, attempt, handoff);
  const stage::Slab slab(context, architecture, handoff, 0, none);
  chebyshev::LeastSquares problem = slab.problem();
  const chebyshev::Linearization here = problem.linearize(slab.first_guess(none));
  const auto preconditioner = chebyshev::Preconditioner::create(problem);
  const Tensor residual = here.projection.to(preconditioner->precision());
  double solve = 0;
  double reduce = 0;
  const auto dot = [&](const Tensor& a, const Tensor& b) {
    const Tensor sum = a.view(-1).dot(b.view(-1)).to(at::kDouble);
    context.device().synchronize();
    const Job clock{};
    context.ranks().sum(sum);
    reduce += clock.seconds();
  };
  const auto iterate = [&](Index /*number*/) {
    const Job clock{};
    const Tensor direction = preconditioner->apply(residual);
    context.device().synchronize();
    solve += clock.seconds();
    dot(residual, direction);
    dot(direction, problem.normal_product(direction));
  };
  iterate(0);
  solve = reduce = 0;
  const auto [taken, total] = repeat(context.ranks(), steps, seconds, iterate);
  const auto each = [count = static_cast<double>(taken)](double all) { return all / count; };
  const Index patches = slab.mesh().partition.count();
  return {.method = problem::Method::LevenbergMarquardt,
          .steps = taken,
          .parameters = patches * slab.mesh().size(),
          .points = patches * slab.mesh().rule({}).weights().numel(),
          .total = each(total),
          .compute = each(total - solve - reduce),
          .reduce = each(reduce),
          .solve = each(solve),
          .loss = here.loss()};
}

}  // namespace

std::vector<StepTiming> time_steps(const stage::RunContext& context, Index steps, double seconds) {
  const comm::Communicator& ranks = context.ranks();
  double compute = 0;
  double reduce = 0;
  stage::Progress first;
  first.attempt.time.lower = context.domain().time().lower;
  plan_on_root(context, first);
  if (stage::is_batched(context, first.attempt))
    return {time_iterations(context, first.attempt, steps, seconds)};
  stage::Stage stage(context, first.attempt, std::nullopt,
                     {.compute_seconds = &compute, .reduce_seconds = &reduce});

  std::vector<StepTiming> timings;
  for (const problem::OptimizerPlan& plan : stage.design().optimizers) {
    const auto optimizer = optimize::Optimizer::create(plan, context.placement);
    Tensor trained = stage.first_trained(std::nullopt);
    optimize::State state;
    stage.use_fixed_points();
    const auto step = [&](Index number) {
      if (resamples(context.config.training.stage(1), plan)) stage.resample(trained, number);
      const double loss = optimizer->step(stage, trained, state).before.loss;
      context.device().synchronize();
      return loss;
    };

    const double first_loss = step(0);
    compute = reduce = 0;
    const auto [taken, total] = repeat(ranks, steps, seconds, step);
    const Tensor sums = compute::to_tensor(std::vector{total, compute, reduce});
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
