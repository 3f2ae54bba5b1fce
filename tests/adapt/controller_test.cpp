// Stage control on made-up reports.
#include "tppinn/adapt/controller.hpp"

#include "support/fixtures.hpp"
#include "tppinn/adapt/budget.hpp"
#include "tppinn/adapt/ledger.hpp"
#include "tppinn/adapt/stopping.hpp"

namespace tppinn::test {
namespace {

using adapt::Decision;
using expr::T;
using expr::X;

class Control {
 public:
  explicit Control(const std::string& name, const std::vector<std::string>& overrides = {})
      : context(shipped(name, overrides), alone()),
        attempt(adapt::plan_attempt(context, {}, 1, 0)) {}

  /// An error of `excess` times the target, spread evenly over the strips of one axis.
  [[nodiscard]] adapt::Report report(double excess, expr::Axis axis, Index steps = 2) const {
    const network::Partition partition{{}, attempt.cuts};
    const double error = excess * attempt.target;
    adapt::Report made{attempt, steps, {.equations = error}};
    made.error.squares.assign(partition.count(),
                              error * error / static_cast<double>(partition.count()));
    for (const expr::Axis each : expr::all_axes) {
      const auto strips = static_cast<double>(partition.count(each));
      made.indicators[each].assign(partition.count(each),
                                   each == axis ? error * error / strips : 0);
    }
    return made;
  }

  /// Decides, and plans what follows.
  Decision submit(const adapt::Report& made) {
    const auto [decision, next] = adapt::decide(context, state, made);
    state = next;
    attempt = decision == Decision::Accept
                  ? adapt::plan_attempt(context, state, attempt.stage + 1, attempt.time.upper)
                  : adapt::plan_attempt(context, state, attempt.stage, attempt.time.lower,
                                        attempt.retries + 1);
    return decision;
  }

  stage::RunContext context;
  stage::ControllerState state;
  stage::Attempt attempt;
};

TEST(PatchControl, AcceptsAnAttemptWithinItsTargetAndCountsItsError) {
  Control control("quickstart");
  const stage::Attempt first = control.attempt;
  EXPECT_EQ(control.submit(control.report(0.9, X)), Decision::Accept);
  EXPECT_EQ(control.attempt.time.lower, first.time.upper);
  EXPECT_DOUBLE_EQ(adapt::estimate_error(control.context, control.state).fields.front(),
                   0.9 * first.target);
}

TEST(PatchControl, RefinesOnlyTheAxisThatHoldsTheError) {
  for (const expr::Axis axis : {X, T}) {
    Control control("quickstart");
    const stage::Attempt first = control.attempt;
    EXPECT_EQ(control.submit(control.report(30, axis)), Decision::Retry);
    EXPECT_EQ(control.attempt.cuts[X].size() > first.cuts[X].size(), axis == X);
    EXPECT_EQ(control.attempt.time.length() < first.time.length(), axis == T);
    EXPECT_EQ(control.state.squared_error, 0);
  }
}

TEST(PatchControl, LeavesWhatTheUserHasSet) {
  Control control("quickstart", {"network.patches=7", "training.stages=4"});
  const stage::Attempt first = control.attempt;
  control.submit(control.report(30, X));
  EXPECT_EQ(control.attempt.cuts[X], first.cuts[X]);
  EXPECT_EQ(control.attempt.time.length(), 10);
}

TEST(PatchControl, GivesUpWhereRetriesGainNothing) {
  Control control("quickstart");
  const double error = 100 * control.attempt.target;
  int attempts = 1;
  while (control.submit(control.report(error / control.attempt.target, X)) == Decision::Retry)
    ++attempts;
  EXPECT_EQ(attempts, adapt::control.fair_trial + 1);
  EXPECT_GE(control.attempt.target, error);
}

TEST(PatchControl, KeepsBatchedPatchesEqualUnlessGradingPays) {
  const std::vector<double> edges{0, 1, 2, 3, 4, 5, 6};
  const auto cuts = [&](const std::vector<double>& pieces) {
    return adapt::even_if_cheap(edges, pieces, adapt::cuts_for(edges, pieces, false, 2));
  };
  EXPECT_EQ(cuts({1.9, 2, 2, 2.05, 2, 1.9}), network::spread_cuts({0, 6}, {12}));
  const std::vector<double> graded = cuts({1, 1, 1, 1, 1.5, 3});
  EXPECT_GT(graded.front(), 2 * (6 - graded.back()));
}

TEST(NetworkControl, ShortensAndWidensInTurn) {
  Control control("classic/burgers", {"network.kind=mlp", "training.tolerance=1e-3"});
  const stage::Attempt first = control.attempt;
  EXPECT_EQ(control.submit(control.report(100, T)), Decision::Retry);
  EXPECT_LT(control.attempt.time.length(), 0.6 * first.time.length());
  EXPECT_EQ(control.attempt.hidden, first.hidden);
  control.submit(control.report(10, T));
  EXPECT_GT(control.attempt.hidden, first.hidden);
}

TEST(NetworkControl, TurnsToSoapWhereWavesDefeatASmallNetworkAndThenAddsSteps) {
  Control control("quickstart", {"network.kind=mlp"});
  EXPECT_EQ(control.attempt.steps, 0);
  EXPECT_EQ(control.submit(control.report(100, T)), Decision::Retry);
  const stage::Attempt first = control.attempt;
  EXPECT_EQ(first.hidden.front(), adapt::control.soap_neurons);
  adapt::Report miss = control.report(2, T);
  miss.steps = first.steps;
  EXPECT_EQ(control.submit(miss), Decision::Retry);
  EXPECT_GT(control.attempt.steps, first.steps);
  EXPECT_EQ(control.attempt.time.length(), first.time.length());
}

TEST(NetworkControl, TriesAShorterStageBeforeSoapAfterANarrowMiss) {
  Control control("quickstart", {"network.kind=mlp"});
  control.submit(control.report(2, T));
  EXPECT_EQ(control.attempt.steps, 0);
  control.submit(control.report(2, T));
  EXPECT_GT(control.attempt.steps, 0);
}

TEST(NetworkControl, StartsAnIllPosedStageAfreshTwiceBeforeItWidens) {
  Control control("soliton/boussinesq-colliding", {"network.kind=mlp", "training.tolerance=1e-3"});
  const stage::Attempt first = control.attempt;
  const auto miss = [&] { control.submit(control.report(0.5 / control.attempt.target, T)); };
  for (int n = 0; n < 2; ++n) {
    miss();
    EXPECT_TRUE(control.state.starts_afresh);
    EXPECT_EQ(control.attempt.hidden, first.hidden);
  }
  miss();
  EXPECT_FALSE(control.state.starts_afresh);
  EXPECT_GT(control.attempt.hidden, first.hidden);
}

TEST(NetworkControl, ExcusesAResidualThatItsCompanionFindsHarmless) {
  const auto outcome = [](double excess, double share_of_allowance, bool is_lost = false) {
    Control control("classic/burgers", {"network.kind=mlp", "training.tolerance=1e-3"});
    const double error =
        share_of_allowance * adapt::allowance_of(control.context, control.state, control.attempt);
    adapt::Report report = control.report(excess, T);
    report.comparison.measurements = {
        {control.attempt.time.length(), {0}, {1}, {error * error}, {0}}};
    if (is_lost) report.comparison.trouble.emplace();
    return control.submit(report);
  };
  EXPECT_EQ(outcome(5, 0.9), Decision::Accept);
  EXPECT_EQ(outcome(5, 2), Decision::Retry);
  EXPECT_EQ(outcome(5, 0.9, true), Decision::Retry);
  EXPECT_EQ(outcome(100, 0.001), Decision::Retry);
}

TEST(NetworkControl, LengthensAfterAQuickStageAndShortensAfterASlowOne) {
  for (const Index steps : {10, 500}) {
    Control control("quickstart", {"network.kind=mlp"});
    const double length = control.attempt.time.length();
    EXPECT_EQ(control.submit(control.report(1, T, steps)), Decision::Accept);
    EXPECT_EQ(control.state.length > length, steps == 10);
  }
}

TEST(InverseControl, TakesAMisfitFarAboveTheEquationsForNoise) {
  Control control("inverse/coefficients");
  adapt::Report report = control.report(10, X);
  report.error.misfit = 10 * report.error.equations;
  EXPECT_EQ(control.submit(report), Decision::Retry);
  EXPECT_LT(control.attempt.inference.data_weight, 1);
  EXPECT_EQ(control.attempt.cuts, report.attempt.cuts);
}

TEST(Stopping, CallsAnErrorThatNoLongerFallsStalled) {
  const Control control("quickstart", {"network.kind=mlp"});
  stage::Progress progress;
  progress.attempt = control.attempt;
  const auto check = [&](double excess) {
    return adapt::check_stop(control.context, {}, control.report(excess, T).error, progress);
  };
  for (; check(50).reason.empty(); ++progress.phase_steps) progress.best = check(50).best;
  EXPECT_EQ(check(50).reason, "stalled");
  EXPECT_EQ(progress.phase_steps, adapt::control.patience + 1);
  EXPECT_EQ(check(0.5).reason, "tolerance");
}

TEST(PatchControl, ShortensAStageInWhichGrowthSetsIn) {
  Control control("quickstart");
  const double length = control.attempt.time.length();
  adapt::Report report = control.report(0.01, T);
  report.growth_rate = 4 / length;
  EXPECT_EQ(control.submit(report), Decision::Retry);
  EXPECT_LT(control.attempt.time.length(), length / 2);
}

}  // namespace
}  // namespace tppinn::test
