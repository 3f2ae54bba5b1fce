#include "march/companion.hpp"

#include "march/consensus.hpp"
#include "march/trainers.hpp"
#include "tppinn/adapt/ledger.hpp"
#include "tppinn/adapt/outlook.hpp"
#include "tppinn/march/memory.hpp"
#include "tppinn/stage/measurement.hpp"

namespace tppinn::march {
namespace {

constexpr double finer = 0.1;

stage::RunContext on_patches(stage::RunContext context) {
  problem::TrainingPlan plan;
  plan.tolerance = finer * context.tolerance();
  plan.others.kind = problem::AnsatzKind::Chebyshev;
  context.config.training = plan;
  return context;
}

/// One stage of the companion's, from where `state` and `progress` stand to where the next begins.
void march_stage(const stage::RunContext& context, const Session& session, double until) {
  store::Checkpoint& state = session.state;
  stage::Progress& progress = session.progress;
  for (;;) {
    plan_on_root(context, progress, until);
    require_memory(context, progress.attempt);
    const auto trainer = make_batched_trainer(context, session);
    trainer->begin(std::nullopt);
    trainer->train();
    const Assessment result = trainer->assess();
    if (!judge_on_root(context, result, false, progress)) continue;
    store::FinishedStage finished{{}, result.model, {result.error_field}};
    finished.record.attempt = progress.attempt;
    finished.record.experience = progress.experience;
    state = store::Checkpoint::after(finished, 0);
    progress = state.progress.value_or(progress);
    return;
  }
}

}  // namespace

bool can_have_companion(const stage::RunContext& context) {
  return context.config.training.tolerance && !context.problem().is_inverse() &&
         !context.is_ill_posed;
}

stage::Shadow accompany(const stage::RunContext& context, const Session& session,
                        const network::Model& model, stage::Progress& progress) {
  const stage::RunContext patches = on_patches(context);
  const Interval time = progress.attempt.time;
  const stage::Shadow& before = session.state.shadow;
  store::Checkpoint state;
  state.previous = before.companion ? before.companion : session.state.previous;
  state.shadow = {before.error};
  stage::Progress own = before.progress;
  own.attempt.time.lower = time.lower;
  own.experience.caution = progress.experience.caution;
  const Session quiet{.state = state,
                      .progress = own,
                      .poll = session.poll,
                      .offer_checkpoint = [] {},
                      .require_finite = session.require_finite,
                      .log = [](const LogEntry& /*entry*/) {}};

  std::vector<stage::Measurement> measurements;
  bool is_lost = false;
  while (own.attempt.time.lower < time.upper && !is_lost) {
    march_stage(patches, quiet, time.upper);
    measurements.push_back(
        stage::compare(context, model, {state.shadow.error, state.previous, own}));
    is_lost = context.ranks().any(
        context.ranks().is_root() &&
        adapt::is_from_trouble(own.experience.ledger, 10 * context.tolerance()));
  }
  // What the companion has not come through is taken to be no better than where it stopped.
  measurements.back().span += time.upper - own.attempt.time.lower;
  decide_on_root(context.ranks(), progress, [&] {
    stage::ControllerState& experience = progress.experience;
    for (const stage::Measurement& measurement : measurements)
      experience = adapt::book(context, std::move(experience), measurement, 0);
    if (is_lost) experience.ledger.trouble = own.experience.ledger.trouble;
  });
  own.attempt.time.lower = time.upper;
  if (is_lost) return {};
  return {state.shadow.error, state.previous, own};
}

}  // namespace tppinn::march
