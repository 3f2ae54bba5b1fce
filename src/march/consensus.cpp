#include "march/consensus.hpp"

#include "tppinn/adapt/planning.hpp"
#include "tppinn/stage/growth.hpp"

namespace tppinn::march {

void plan_on_root(const stage::RunContext& context, stage::Progress& progress, double until) {
  decide_on_root(context.ranks(), progress, [&] {
    stage::Attempt& attempt = progress.attempt;
    attempt = adapt::plan_attempt(context, progress.experience, attempt.stage, attempt.time.lower,
                                  attempt.retries, until);
  });
}

bool judge_on_root(const stage::RunContext& context, const Assessment& result,
                   const adapt::Comparison& comparison, stage::Progress& progress) {
  const int retries = progress.attempt.retries;
  decide_on_root(context.ranks(), progress, [&] {
    auto [decision, state] = adapt::decide(
        context, progress.experience,
        {progress.attempt, progress.attempt_steps, result.error,
         adapt::apportion(context.scales, result.model, result.error), result.unknowns,
         result.measurements,
         result.measurements.empty() ? 0 : stage::growth_rate(context, result.model), comparison});
    if (decision == adapt::Decision::Retry) {
      progress = {.attempt = progress.attempt,
                  .experience = std::move(state),
                  .stage_steps = progress.stage_steps,
                  .best = {},
                  .stops = {}};
      ++progress.attempt.retries;
      return;
    }
    progress.experience = std::move(state);
  });
  return progress.attempt.retries == retries;
}

}  // namespace tppinn::march
