#include "tppinn/march/marcher.hpp"

#include <fmt/format.h>

#include "march/companion.hpp"
#include "march/consensus.hpp"
#include "march/table_ranges.hpp"
#include "march/trainers.hpp"
#include "tppinn/adapt/outlook.hpp"
#include "tppinn/march/memory.hpp"
#include "tppinn/network/storage.hpp"
#include "tppinn/stage/ansatz.hpp"

namespace tppinn::march {

Marcher::Marcher(const stage::RunContext& context, const ReferenceSolution& reference,
                 const store::Store& store, const Job& job, store::Checkpoint state)
    : context_(context),
      reference_(reference),
      store_(store),
      job_(job),
      state_(std::move(state)),
      progress_(state_.progress.value_or(stage::Progress{})),
      earlier_seconds_(state_.seconds),
      last_save_(job.seconds()) {
  if (!state_.progress) progress_.attempt.time.lower = context.domain().time().lower;
  if (state_.trained.defined()) state_.trained = state_.trained.to(context.device().options());
}

void Marcher::open_pass() {
  context_.ranks().on_root([&] {
    store_.begin_pass(progress_.experience.pass);
    std::vector<std::string> names;
    for (const problem::Unknown& unknown : context_.problem().unknowns)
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
  const Interval& horizon = context_.domain().time();
  open_pass();
  const int pass = progress_.experience.pass;
  for (;; train_stage()) {
    // An attempt that has begun was already thought worth making.
    if (state_.trained.defined() || progress_.attempt.retries > 0) continue;
    bool goes_on = false;
    decide_on_root(context_.ranks(), progress_, [&] {
      const stage::ControllerState& state = progress_.experience;
      const double time = progress_.attempt.time.lower;
      const adapt::Outlook outlook = adapt::look_ahead(context_, state, time);
      goes_on = time < horizon.upper && !outlook.is_hopeless && !outlook.next_pass;
      if (!outlook.next_pass) return;
      job_.observer->note(
          fmt::format("at t = {:.4g}, the error is heading for {:.1e}; starting again, {:.2g} "
                      "times as carefully",
                      time, outlook.error, state.caution / outlook.next_pass->caution));
      progress_ = {};
      progress_.attempt.time = {horizon.lower, horizon.lower};
      progress_.experience = *outlook.next_pass;
    });
    if (!context_.ranks().any(goes_on)) break;
  }
  if (progress_.experience.pass == pass) return false;
  state_ = {};
  return true;
}

void Marcher::train_stage() {
  auto donor = train_attempt(state_.previous);
  while (donor) donor = train_attempt(donor);
}

std::optional<network::Model> Marcher::train_attempt(const std::optional<network::Model>& donor) {
  const stage::Attempt& attempt = progress_.attempt;
  const bool is_new = !state_.trained.defined();
  if (is_new) plan_on_root(context_, progress_);
  require_memory(context_, attempt);
  const Session session{.state = state_,
                        .progress = progress_,
                        .poll = [this] { poll(); },
                        .offer_checkpoint = [this] { offer_checkpoint(); },
                        .require_finite = [this](double loss) { require_finite(loss); },
                        .log = [this](const LogEntry& entry) { log(entry); }};
  const auto trainer = stage::is_batched(context_, attempt)
                           ? make_batched_trainer(context_, session)
                           : make_sampled_trainer(context_, session);
  if (is_new) trainer->begin(donor);
  trainer->train();
  // Several stage files are about to be written, and a kill between them must not change them.
  if (!attempt.cuts[expr::T].empty()) save();
  const Assessment result = trainer->assess();

  const auto may_stand = [&] {
    stage::Progress trial = progress_;
    return adapt::heeds_comparison(context_, attempt) || judge_on_root(context_, result, {}, trial);
  };
  const Findings found = result.measurements.empty() && can_have_companion(context_) && may_stand()
                             ? accompany(context_, session, result.model)
                             : Findings{{result.error_field}};
  // A field that has left a table's range must leave the progress as it was before judgement.
  stage::Progress judged = progress_;
  if (!judge_on_root(context_, result, found.comparison, judged)) {
    progress_ = judged;
    state_.trained.reset();
    state_.optimizer.clear();
    return result.model;
  }
  require_table_ranges(context_, result.model);
  progress_ = judged;
  log(result.last);
  finish_stages(result, found.shadow, trainer->some_points());
  return std::nullopt;
}

void Marcher::finish_stages(const Assessment& result, const stage::Shadow& shadow,
                            const std::map<std::string, Tensor>& points) {
  const network::Model& model = result.model;
  const stage::Estimates& unknowns = result.unknowns;
  const bool is_joint = context_.problem().is_inverse();
  const network::Partition by_stage{
      {}, network::in_time(is_joint ? progress_.attempt.cuts[expr::T] : std::vector<double>())};
  const Index count = by_stage.count();
  std::map<std::string, std::vector<Tensor>> members;  // of each term, by stage
  for (const auto& [term, all] : points) members[term] = by_stage.sort(all);
  store::FinishedStage finished{{.attempt = progress_.attempt,
                                 .steps = progress_.stage_steps,
                                 .loss = result.last.loss(),
                                 .local_error = result.error.equations / std::sqrt(count),
                                 .stops = progress_.stops,
                                 .experience = progress_.experience,
                                 .unknowns = unknowns},
                                {},
                                shadow};
  for (Index n = 0; n < count; ++n) {
    finished.model = is_joint ? model.slab(n) : model;
    finished.record.attempt.cuts = finished.model.architecture.cuts;
    finished.record.attempt.stage = progress_.attempt.stage + n;
    finished.record.attempt.time = finished.model.architecture.chart.box[expr::T];
    for (const auto& [term, all] : points)
      finished.points[term] =
          network::to_stored_axes(context_.domain().box, all.index_select(1, members[term][n]));
    context_.ranks().on_root([&] {
      if (history_) history_->sync();
      store_.save(finished);
      job_.observer->stage(finished.record, reference_.glance(context_, finished.model));
    });
  }
  if (!unknowns.values.empty() && unknowns.covariance.empty() && context_.ranks().is_root()) {
    job_.observer->note(
        "there are no standard errors: J'J does not fit in memory, or is singular to rounding");
  }
  state_ = store::Checkpoint::after(finished, 0);
  progress_ = state_.progress.value_or(progress_);
  save();
}

void Marcher::log(const LogEntry& entry) {
  context_.ranks().on_root([&] {
    const store::HistoryRow row{
        .stage = progress_.attempt.stage,
        .step = progress_.stage_steps,
        .seconds = seconds(),
        .optimizer = problem::method_names.at(static_cast<int>(entry.method)),
        .loss = entry.loss(),
        .terms = entry.terms,
        .errors = entry.model ? reference_.glance(context_, entry.model()) : std::nullopt,
        .unknowns = entry.unknowns};
    if (history_) history_->append(row);
    const Interval& time = progress_.attempt.time;
    const Interval& horizon = context_.domain().time();
    const double reached = std::lerp(time.lower, time.upper, std::min(1.0, entry.done));
    job_.observer->step(progress_.attempt, row, (reached - horizon.lower) / horizon.length());
  });
}

void Marcher::offer_checkpoint() {
  const bool is_due = job_.seconds() - last_save_ >= context_.config.output.checkpoint_seconds;
  if (context_.ranks().agree(is_due ? 1 : 0) > 0) save();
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
  if (context_.ranks().any(!job_.stop_request().empty())) throw Interrupted("during training");
}

void Marcher::save() {
  // A step that has overflowed shows only in the next loss, and must not replace a good state.
  if (state_.trained.defined())
    require_finite(context_.ranks().agree(state_.trained.sum().item<double>()));
  state_.progress = progress_;
  state_.seconds = seconds();
  store::Checkpoint whole = state_;
  whole.optimizer = optimize::gathered(state_.optimizer, context_.ranks());
  context_.ranks().on_root([&] {
    if (history_) history_->sync();
    store_.save(whole);
  });
  last_save_ = job_.seconds();
}

}  // namespace tppinn::march
