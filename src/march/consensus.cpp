#include "march/consensus.hpp"

#include "tppinn/adapt/controller.hpp"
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

bool judge_on_root(const stage::RunContext& context, const Assessment& result, bool has_companion,
                   stage::Progress& progress) {
  const int retries = progress.attempt.retries;
  decide_on_root(context.ranks(), progress, [&] {
    auto [decision, state] =
        adapt::decide(context, progress.experience,
                      {progress.attempt, progress.attempt_steps, result.error,
                       adapt::apportion(context.scales, result.model, result.error),
                       result.unknowns, result.measurements,
                       result.measurements.empty() ? 0 : stage::growth_rate(context, result.model),
                       has_companion});
    // clang-format off
    if (std::getenv("K_TRACE")) { auto ind = adapt::apportion(context.scales, result.model, result.error); const auto& a = progress.attempt; auto edges = problem::edges_of(context.domain().box[0], a.cuts[0]); double h = 1e300; for (size_t n = 1; n < edges.size(); ++n) h = std::min(h, edges[n] - edges[n - 1]); const auto& m = result.measurements; fmt::print("  s{} r{} t={:.5g} dt={:.2e} n={} hmin={:.1e} steps={} l={:.1e} tgt={:.1e} x={:.1e} t={:.1e} | e={:.1e} un={:.1e} sz={:.1e} mis={:.1e} w={:.0e} {}\n", a.stage, a.retries, a.time.lower, a.time.length(), result.error.squares.size(), h, progress.attempt_steps, result.error.equations, a.target, std::sqrt(std::reduce(ind[0].begin(), ind[0].end())), std::sqrt(std::reduce(ind[3].begin(), ind[3].end())), m.empty() ? 0 : std::sqrt(m[0].errors[0]), m.empty() ? 0 : std::sqrt(m[0].unresolved[0]), m.empty() ? 0 : std::sqrt(m[0].variances[0]), m.empty() ? result.error.misfit : std::sqrt(m[0].errors.back()/m[0].variances.back()), m.empty() ? a.inference.data_weight : result.model.architecture.chart.amplitudes.back()/result.model.architecture.chart.amplitudes[0], decision == adapt::Decision::Retry ? "retry" : ""); }  // KNOB
    // clang-format on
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
