#include "tppinn/march/marcher.hpp"

#include <fmt/format.h>

#include "tppinn/march/control.hpp"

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
  setting.ranks().on_root([&] {
    history_.emplace(job.paths.history(), progress_.attempt.stage, progress_.stage_steps);
  });
}

void Marcher::run() {
  try {
    while (progress_.attempt.time.lower < setting_.domain().time().upper) train_stage();
  } catch (const Interrupted&) {
    save();
    throw;
  }
}

void Marcher::train_stage() {
  std::optional<network::Model> donor = state_.previous;
  for (int retries = progress_.attempt.retries;; ++retries) {
    const bool is_new = !state_.trained.defined();
    if (is_new) {
      progress_.attempt = plan_attempt(setting_, progress_.experience, progress_.attempt.stage,
                                       progress_.attempt.time.lower, retries);
    }
    Stage stage(setting_, progress_.attempt, state_.previous, {.poll = [this] { poll(); }});
    if (is_new) state_.trained = stage.first_trained(donor);

    train_attempt(stage);
    stage.use_fixed_points();
    const double local_error = stage.local_error(state_.trained);
    const optimize::Evaluation last = stage.value(state_.trained);
    require_finite(local_error + last.loss);
    if (judge(setting_, local_error, progress_)) {
      log(stage, state_.trained, last, nullptr);
      finish_stage(stage, last.loss, local_error);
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
      const double local_error = stage.local_error(state_.trained);
      require_finite(local_error);
      if (auto reason = reason_to_stop(plan, local_error, progress_)) return *reason;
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
  }
  return "steps";
}

void Marcher::finish_stage(Stage& stage, double loss, double local_error) {
  const FinishedStage finished{{.attempt = progress_.attempt,
                                .steps = progress_.stage_steps,
                                .loss = loss,
                                .local_error = local_error,
                                .stops = progress_.stops,
                                .experience = progress_.experience},
                               stage.model(state_.trained)};
  setting_.ranks().on_root([&] {
    if (history_) history_->sync();
    store_.save(finished);
    job_.audience->stage(finished.record, yardstick_.glance(setting_, finished.model));
  });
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
        .errors = with_errors ? yardstick_.glance(setting_, stage.model(trained)) : std::nullopt};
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
