#include "march/consensus.hpp"
#include "march/trainers.hpp"
#include "tppinn/adapt/stopping.hpp"
#include "tppinn/errors.hpp"
#include "tppinn/inverse/inference.hpp"

namespace tppinn::march {
namespace {

// The first-order optimisers take many cheap steps, and log only some.
Index log_interval(const problem::OptimizerPlan& plan) {
  return plan.method == problem::Method::LevenbergMarquardt ? 1 : 10;
}
// The rows of an optimiser that runs until it stalls, to forecast by.
constexpr Index typical_rows = 50;

class SampledTrainer : public Trainer {
 public:
  SampledTrainer(const stage::RunContext& context, const Session& session)
      : context_(context),
        session_(session),
        state_(session.state),
        progress_(session.progress),
        plan_(context.config.training.stage(progress_.attempt.stage)),
        stage_(context, progress_.attempt, state_.previous, {.poll = session.poll}) {
    if (state_.trained.defined() && state_.trained.numel() != stage_.trained_size()) {
      throw SharedFault(
          "the checkpoint's network is not of the shape that this version gives the "
          "stage; remove the checkpoints to go on from the last finished stage");
    }
  }

  void begin(const std::optional<network::Model>& donor) override {
    state_.trained =
        stage_.first_trained(progress_.experience.starts_afresh ? state_.previous : donor);
  }

  void train() override {
    for (const auto& optimizers = stage_.design().optimizers;
         progress_.phase < std::ssize(optimizers); ++progress_.phase) {
      if (progress_.phase > 0) stage_.use_fixed_points();
      std::string stop = train_phase(optimizers[progress_.phase]);
      progress_.stops.push_back(std::move(stop));
      progress_.phase_steps = 0;
      progress_.has_converged = false;
      state_.optimizer.clear();
    }
  }

  Assessment assess() override {
    stage_.use_fixed_points();
    const stage::LocalError error = stage_.local_error(state_.trained);
    const optimize::Evaluation last = stage_.value(state_.trained);
    session_.require_finite(error.total() + last.loss);
    return {stage_.model(state_.trained), error,
            entry(stage_.design().optimizers.back(), last, true),
            inverse::estimate_unknowns(context_, progress_.attempt, stage_, state_.trained)};
  }

  [[nodiscard]] std::map<std::string, Tensor> some_points() const override {
    return stage_.some_points();
  }

 private:
  /// Returns why the optimiser stopped.
  std::string train_phase(const problem::OptimizerPlan& plan) {
    const auto optimizer = optimize::Optimizer::create(plan, context_.placement);
    const Index interval = adapt::check_interval(progress_.attempt, plan);
    for (; progress_.phase_steps != plan.steps;
         ++progress_.phase_steps, ++progress_.attempt_steps, ++progress_.stage_steps) {
      session_.offer_checkpoint();
      if (interval > 0 && progress_.phase_steps % interval == 0) {
        if (std::string reason = check(plan); !reason.empty()) return reason;
      }

      if (resamples(plan_, plan)) stage_.resample(state_.trained, progress_.attempt_steps);
      Tensor next = state_.trained;
      const optimize::Step step = optimizer->step(stage_, next, state_.optimizer);
      session_.require_finite(step.before.loss);
      if (step.before.loss < plan.loss_threshold) return "loss_threshold";
      if (!step.descended) return "no_descent";
      if (progress_.phase_steps % log_interval(plan) == 0) {
        session_.log(
            entry(plan, step.before,
                  progress_.phase_steps % (rows_between_errors * log_interval(plan)) == 0));
      }
      state_.trained = next;
      progress_.has_converged = step.converged;
    }
    return "steps";
  }

  /// Why the optimiser should stop here; empty if it should not.
  std::string check(const problem::OptimizerPlan& plan) {
    const stage::LocalError error = stage_.local_error(state_.trained);
    session_.require_finite(error.total());
    std::string reason;
    decide_on_root(context_.ranks(), progress_, [&] {
      const adapt::StopCheck found = adapt::check_stop(context_, plan, error, progress_);
      reason = found.reason;
      progress_.best = found.best;
    });
    return context_.ranks().agree(reason);
  }

  [[nodiscard]] LogEntry entry(const problem::OptimizerPlan& plan,
                               const optimize::Evaluation& evaluation, bool with_errors) const {
    Index planned = 1;
    for (const problem::OptimizerPlan& each : stage_.design().optimizers)
      planned += each.steps.value_or(typical_rows * log_interval(each));
    const auto model = [this] { return stage_.model(state_.trained); };
    LogEntry entry{.method = plan.method, .terms = evaluation.terms};
    entry.done = static_cast<double>(progress_.attempt_steps) / static_cast<double>(planned);
    if (!context_.problem().unknowns.empty()) entry.unknowns = model().unknown_values();
    if (with_errors) entry.model = model;
    return entry;
  }

  const stage::RunContext& context_;
  const Session& session_;
  store::Checkpoint& state_;
  stage::Progress& progress_;
  const problem::StagePlan& plan_;
  stage::Stage stage_;
};

}  // namespace

std::unique_ptr<Trainer> make_sampled_trainer(const stage::RunContext& context,
                                              const Session& session) {
  return std::make_unique<SampledTrainer>(context, session);
}

}  // namespace tppinn::march
