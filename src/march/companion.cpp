#include "march/companion.hpp"

#include <numeric>

#include "march/consensus.hpp"
#include "march/trainers.hpp"
#include "tppinn/adapt/budget.hpp"
#include "tppinn/adapt/ledger.hpp"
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
    if (!judge_on_root(context, result, {}, progress)) continue;
    store::FinishedStage finished{{}, result.model, {result.error_field}};
    finished.record.attempt = progress.attempt;
    finished.record.experience = progress.experience;
    state = store::Checkpoint::after(finished, 0);
    progress = state.progress.value_or(progress);
    return;
  }
}

Findings follow(const stage::RunContext& context, const Session& session,
                const network::Model& model, const stage::Shadow& before) {
  const stage::RunContext patches = on_patches(context);
  const Interval time = session.progress.attempt.time;
  store::Checkpoint state;
  state.previous = before.companion;
  if (const auto& previous = session.state.previous; previous && !before.companion)
    state.previous = previous->member(context.problem().parameters);
  state.shadow = {before.error};
  stage::Progress own = before.progress;
  own.attempt.time.lower = time.lower;
  own.experience.caution = session.progress.experience.caution;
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
    is_lost = context.ranks().any(context.ranks().is_root() &&
                                  own.experience.ledger.trouble.error > context.tolerance());
  }
  // What the companion has not come through is taken to be no better than where it stopped.
  measurements.back().span += time.upper - own.attempt.time.lower;
  if (is_lost) return {{}, {measurements, own.experience.ledger.trouble}};
  own.attempt.time.lower = time.upper;
  return {{state.shadow.error, state.previous, own}, {measurements}};
}

/// Each of a family's members has a companion. The stage's one measurement is the first member's,
/// with each field's errors raised to those of the member in which they are relatively largest.
Findings follow_members(const stage::RunContext& context, const problem::Family& family,
                        const Session& session, const network::Model& model) {
  const problem::Problem& problem = context.problem();
  Findings all;
  all.shadow.members = session.state.shadow.members;
  all.shadow.members.resize(family.members.size());
  std::vector<double> first_sizes;
  for (std::size_t n = 0; n < family.members.size(); ++n) {
    const stage::RunContext member = context.member(family.members[n]);
    const auto [shadow, one] = follow(member, session, model, all.shadow.members[n]);
    all.shadow.members[n] = shadow;
    if (one.trouble) all.comparison.trouble = one.trouble;
    const stage::Measurement own = std::accumulate(one.measurements.begin(), one.measurements.end(),
                                                   stage::Measurement(), adapt::merged);
    const std::vector<double> sizes =
        stage::sizes_of(member, own, adapt::least_sizes(member, shadow.progress.experience, true));
    if (n == 0) {
      all.comparison.measurements = {own};
      all.comparison.measurements.back().unresolved.resize(own.errors.size());
      first_sizes = sizes;
    }
    stage::Measurement& worst = all.comparison.measurements.back();
    const std::vector<double> errors = stage::by_field(problem, own.errors);
    const std::vector<double> largest = stage::by_field(problem, worst.errors);
    for (std::size_t f = 0; f < errors.size(); ++f) {
      const double ratio = first_sizes[f] / sizes[f];
      if (!(ratio * errors[f] > largest[f])) continue;
      const problem::Field& field = problem.fields[f];
      for (int c = field.component; c < field.component + field.width(); ++c)
        worst.errors[c] = ratio * ratio * own.errors[c];
      worst.place = own.place;
    }
  }
  return all;
}

}  // namespace

bool can_have_companion(const stage::RunContext& context) {
  return context.config.training.tolerance && !context.problem().is_inverse() &&
         !context.is_ill_posed;
}

Findings accompany(const stage::RunContext& context, const Session& session,
                   const network::Model& model) {
  const auto& family = context.config.family;
  return family ? follow_members(context, *family, session, model)
                : follow(context, session, model, session.state.shadow);
}

}  // namespace tppinn::march
