#include "tppinn/march/marcher.hpp"

#include <fmt/format.h>

#include "march/consensus.hpp"
#include "tppinn/march/control.hpp"
#include "tppinn/march/drift.hpp"
#include "tppinn/march/inference.hpp"
#include "tppinn/march/memory.hpp"

namespace tppinn::march {
namespace {

using problem::Method;

// The first-order optimisers take many cheap steps, and log only some.
Index log_interval(const problem::OptimizerPlan& plan) {
  return plan.method == Method::LevenbergMarquardt ? 1 : 10;
}
constexpr Index rows_between_errors = 10;

}  // namespace

Marcher::Marcher(const Setting& setting, const Yardstick& yardstick, const Store& store,
                 const Job& job, Checkpoint state)
    : setting_(setting),
      yardstick_(yardstick),
      store_(store),
      job_(job),
      state_(std::move(state)),
      progress_(state_.progress.value_or(Progress{})),
      earlier_seconds_(state_.seconds),
      last_save_(job.seconds()) {
  if (!state_.progress) progress_.attempt.time.lower = setting.domain().time().lower;
  if (state_.trained.defined()) state_.trained = state_.trained.to(setting.device().options());
}

void Marcher::open_pass() {
  setting_.ranks().on_root([&] {
    store_.begin_pass(progress_.experience.pass);
    std::vector<std::string> names;
    for (const problem::Unknown& unknown : setting_.problem().unknowns)
      names.push_back(unknown.name);
    history_.emplace(job_.paths.history(), names, progress_.attempt.stage, progress_.stage_steps);
  });
}

void Marcher::run() {
  try {
    while (train_pass()) save();
  } catch (const Interrupted&) {
    save();
    throw;
  }
}

bool Marcher::train_pass() {
  const Interval& horizon = setting_.domain().time();
  open_pass();
  while (progress_.attempt.time.lower < horizon.upper) train_stage();
  const Experience last = progress_.experience;
  decide_on_root(setting_.ranks(), progress_, [&] {
    const auto next = next_pass(setting_, last);
    if (!next) return;
    job_.audience->note(
        fmt::format("errors have grown to about {:.1e}; starting again, {:.2g} times as carefully",
                    estimate_error(last, horizon.length()), last.caution / next->caution));
    progress_ = {};
    progress_.attempt.time = {horizon.lower, horizon.lower};
    progress_.experience = *next;
  });
  if (progress_.experience.pass == last.pass) return false;
  state_ = {};
  return true;
}

void Marcher::train_stage() {
  std::optional<network::Model> donor = state_.previous;
  for (int retries = progress_.attempt.retries;; ++retries) {
    const bool is_new = !state_.trained.defined();
    if (is_new) {
      decide_on_root(setting_.ranks(), progress_, [&] {
        progress_.attempt = plan_attempt(setting_, progress_.experience, progress_.attempt.stage,
                                         progress_.attempt.time.lower, retries);
      });
    }
    require_memory(setting_, progress_.attempt);
    Stage stage(setting_, progress_.attempt, state_.previous, {.poll = [this] { poll(); }});
    if (is_new) state_.trained = stage.first_trained(donor);

    train_attempt(stage);
    // Several stage files are about to be written, and a kill between them must not change them.
    if (!progress_.attempt.cuts[expr::T].empty()) save();
    stage.use_fixed_points();
    const LocalError error = stage.local_error(state_.trained);
    const optimize::Evaluation last = stage.value(state_.trained);
    require_finite(error.total() + last.loss);
    const Estimates unknowns =
        estimate_unknowns(setting_, progress_.attempt, stage, state_.trained);
    // A stop while the drift is carried must find the progress as it was before judgement.
    Progress judged = progress_;
    bool stands = false;
    decide_on_root(setting_.ranks(), judged, [&] {
      stands = judge(setting_, stage.model(state_.trained), error, unknowns, judged);
    });
    stands = setting_.ranks().any(stands);
    const Tensor drift = stands ? follow_drift(stage, error.size, judged.experience) : Tensor();
    progress_ = judged;
    if (stands) {
      log(stage, state_.trained, last, nullptr);
      finish_stages(stage, drift, last.loss, error, unknowns);
      return;
    }
    donor = stage.model(state_.trained);
    state_.trained.reset();
    progress_.phase = progress_.attempt_steps = 0;
    progress_.stops.clear();
  }
}

void Marcher::train_attempt(Stage& stage) {
  for (const auto& optimizers = stage.design().optimizers; progress_.phase < std::ssize(optimizers);
       ++progress_.phase) {
    if (progress_.phase > 0) stage.use_fixed_points();
    progress_.stops.push_back(train_phase(stage, optimizers[progress_.phase]));
    progress_.phase_steps = 0;
    progress_.has_converged = false;
    state_.optimizer.clear();
  }
}

std::string Marcher::train_phase(Stage& stage, const problem::OptimizerPlan& plan) {
  const auto optimizer = optimize::Optimizer::create(plan, setting_.placement);
  const Index interval = check_interval(progress_.attempt, plan);

  for (; progress_.phase_steps != plan.steps;
       ++progress_.phase_steps, ++progress_.attempt_steps, ++progress_.stage_steps) {
    const bool is_due = job_.seconds() - last_save_ >= setting_.config.output.checkpoint_seconds;
    if (setting_.ranks().agree(is_due ? 1 : 0) > 0) save();
    if (interval > 0 && progress_.phase_steps % interval == 0) {
      const LocalError error = stage.local_error(state_.trained);
      require_finite(error.total());
      std::string reason;
      decide_on_root(setting_.ranks(), progress_, [&] {
        reason = reason_to_stop(setting_, plan, error, progress_).value_or("");
      });
      reason = setting_.ranks().agree(reason);
      if (!reason.empty()) return reason;
    }

    if (resamples(setting_.config.training.stage(progress_.attempt.stage), plan))
      stage.resample(state_.trained, progress_.attempt_steps);
    Tensor next = state_.trained;
    const optimize::Step step = optimizer->step(stage, next, state_.optimizer);
    require_finite(step.before.loss);
    if (step.before.loss < plan.loss_threshold) return "loss_threshold";
    if (!step.descended) return "no_descent";
    if (progress_.phase_steps % log_interval(plan) == 0)
      log(stage, state_.trained, step.before, &plan);
    state_.trained = next;
    progress_.has_converged = step.converged;
  }
  return "steps";
}

Tensor Marcher::follow_drift(Stage& stage, double size, Experience& experience) const {
  // It takes a Gram matrix, which optimisers that the user has chosen may have no room for.
  if (!progress_.attempt.has_polynomials() || setting_.problem().is_inverse() ||
      !setting_.config.training.stage(progress_.attempt.stage).optimizers.empty()) {
    return {};
  }
  std::optional<network::Model> before;
  if (state_.previous && state_.drift.defined())
    before = {state_.previous->architecture, state_.drift};
  if (const auto drift = carry_drift(setting_, stage, state_.trained, before, size)) {
    experience.squared_drift += drift->size * drift->size * progress_.attempt.time.length();
    return drift->model.parameters;
  }
  // An error that cannot be followed may be as large as the fields, all through the horizon.
  const double horizon = setting_.domain().time().length();
  if (experience.squared_drift >= horizon) return {};
  experience.squared_drift = horizon;
  if (setting_.ranks().is_root()) {
    job_.audience->note(fmt::format(
        "the linearised equations cannot be solved in stage {}, so the growth of errors "
        "is unknown, and the estimate vouches for no digit",
        progress_.attempt.stage));
  }
  return {};
}

void Marcher::finish_stages(const Stage& stage, const Tensor& drift, double loss,
                            const LocalError& error, const Estimates& unknowns) {
  const network::Model model = stage.model(state_.trained);
  const auto points = stage.some_points();
  const bool is_joint = setting_.problem().is_inverse();
  const network::Partition by_stage{
      {}, {{{}, {}, is_joint ? progress_.attempt.cuts[expr::T] : std::vector<double>()}}};
  const Index count = by_stage.count();
  std::map<std::string, std::vector<Tensor>> members;  // of each term, by stage
  for (const auto& [term, all] : points) members[term] = by_stage.sort(all);
  FinishedStage finished{{.attempt = progress_.attempt,
                          .steps = progress_.stage_steps,
                          .loss = loss,
                          .local_error = error.equations / std::sqrt(count),
                          .stops = progress_.stops,
                          .experience = progress_.experience,
                          .unknowns = unknowns},
                         {},
                         drift};
  for (Index n = 0; n < count; ++n) {
    finished.model = is_joint ? model.slab(n) : model;
    finished.record.attempt.cuts = finished.model.architecture.cuts;
    finished.record.attempt.stage = progress_.attempt.stage + n;
    finished.record.attempt.time = finished.model.architecture.chart.box[expr::T];
    for (const auto& [term, all] : points)
      finished.points[term] = all.index_select(1, members[term][n]);
    setting_.ranks().on_root([&] {
      if (history_) history_->sync();
      store_.save(finished);
      job_.audience->stage(finished.record, yardstick_.glance(setting_, finished.model));
    });
  }
  if (!unknowns.values.empty() && unknowns.covariance.empty() && setting_.ranks().is_root()) {
    job_.audience->note(
        "there are no standard errors: J'J does not fit in memory, or is singular to rounding");
  }
  state_ = Checkpoint::after(finished, 0);
  progress_ = state_.progress.value_or(progress_);
  save();
}

// Without a plan, the row is the stage's last: its result.
void Marcher::log(const Stage& stage, const Tensor& trained, const optimize::Evaluation& evaluation,
                  const problem::OptimizerPlan* plan) {
  setting_.ranks().on_root([&] {
    const bool with_errors =
        plan == nullptr || progress_.phase_steps % (rows_between_errors * log_interval(*plan)) == 0;
    const HistoryRow row{
        .stage = progress_.attempt.stage,
        .step = progress_.stage_steps,
        .seconds = seconds(),
        .optimizer = problem::method_names.at(
            static_cast<int>((plan != nullptr ? *plan : stage.design().optimizers.back()).method)),
        .loss = evaluation.loss,
        .terms = evaluation.terms,
        .errors = with_errors ? yardstick_.glance(setting_, stage.model(trained)) : std::nullopt,
        .unknowns = setting_.problem().unknowns.empty() ? std::vector<double>()
                                                        : stage.model(trained).unknown_values()};
    if (history_) history_->append(row);
    job_.audience->step(progress_.attempt, row, fraction_done(stage));
  });
}

double Marcher::fraction_done(const Stage& stage) const {
  constexpr Index typical_steps = 50;
  Index planned = 0;
  for (const problem::OptimizerPlan& plan : stage.design().optimizers)
    planned += plan.steps.value_or(typical_steps * log_interval(plan));
  const double within = std::min(1.0, static_cast<double>(progress_.attempt_steps) /
                                          static_cast<double>(std::max<Index>(planned, 1)));
  const Interval& time = progress_.attempt.time;
  const Interval& horizon = setting_.domain().time();
  return (time.lower + (within * time.length()) - horizon.lower) / horizon.length();
}

void Marcher::require_finite(double loss) const {
  if (std::isfinite(loss)) return;
  throw SharedFault(
      fmt::format("the loss is not finite at step {} of stage {}: the learning rate may be too "
                  "high, or the equations "
                  "may take the root or logarithm of a field that has gone negative",
                  progress_.stage_steps, progress_.attempt.stage));
}

void Marcher::poll() const {
  if (setting_.ranks().any(!job_.stop_request().empty())) throw Interrupted("during training");
}

void Marcher::save() {
  // A step that has overflowed shows only in the next loss, and must not replace a good state.
  if (state_.trained.defined())
    require_finite(setting_.ranks().agree(state_.trained.sum().item<double>()));
  state_.progress = progress_;
  state_.seconds = seconds();
  setting_.ranks().on_root([&] {
    if (history_) history_->sync();
    store_.save(state_);
  });
  last_save_ = job_.seconds();
}

}  // namespace tppinn::march
