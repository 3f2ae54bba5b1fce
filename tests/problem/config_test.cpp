#include <gmock/gmock.h>

#include "support/fixtures.hpp"
#include "tppinn/expr/calculus.hpp"

namespace tppinn::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* heat = R"toml([constants]
k = 1
[domain]
x = [0, 1]
t = [0, 2]
[pde]
fields = { u = "real" }
equations = ["u_t = k*u_xx"]
[initial]
u = "sin(pi*x)"
[boundary.x]
lower = ["u = 0"]
upper = ["u = 0"]
)toml";

std::string edited(const std::string& old, const std::string& replacement) {
  std::string text = heat;
  return text.replace(text.find(old), old.size(), replacement);
}

std::string error_in(const std::string& text, const std::vector<std::string>& overrides = {}) {
  return message_of([&] { written(text, overrides); });
}

TEST(Config, AMisspeltKeyGetsItsLineAndTheNearestKey) {
  EXPECT_EQ(error_in(edited("equations", "equatons")),
            "test.toml:8: pde.equatons: unknown key; did you mean 'equations'?");
  EXPECT_EQ(error_in(edited("constants", "constnats")),
            "test.toml:1: constnats: unknown key; did you mean 'constants'?");
  EXPECT_THAT(error_in(edited("upper", "uper")),
              HasSubstr(":13: boundary.x.uper: unknown key; did you mean 'upper'?"));
  EXPECT_THAT(error_in(heat, {"training.points.interoir=5"}),
              HasSubstr("did you mean 'interior'?"));
  EXPECT_THAT(error_in(heat, {"training.stage=[{hiden=[3]}]"}),
              HasSubstr("did you mean 'hidden'?"));
  EXPECT_THAT(error_in(heat, {"constants.K=2"}), HasSubstr("no such constant; did you mean 'k'?"));
}

TEST(Config, AWrongValueGetsItsRule) {
  EXPECT_THAT(error_in(heat, {"training.stages=2.5"}),
              HasSubstr("must be a whole number of at least 1, not 2.5"));
  EXPECT_THAT(error_in(heat, {"training.stages=[0, 1]"}),
              HasSubstr("increasing times from 0 to 2"));
  EXPECT_THAT(error_in(heat, {"training.tolerance=nan"}), HasSubstr("a number above zero"));
  EXPECT_THAT(error_in(heat, {"network.activation=relu"}), HasSubstr(R"(one of "tanh", "sin")"));
  EXPECT_THAT(error_in(heat, {"domain.x=[1, 0]"}), HasSubstr("lower below upper"));
  EXPECT_THAT(error_in(heat, {"checkpoint.every=soon"}), HasSubstr("a duration"));
  EXPECT_THAT(error_in(edited("[0, 2]", "[0, 2")), HasSubstr("test.toml:6:"));
}

TEST(Config, MissingConditionsAreBadInput) {
  EXPECT_THAT(error_in(edited("u = \"sin(pi*x)\"", "")), HasSubstr("'u' is missing"));
  EXPECT_THAT(error_in(edited("u_t =", "u_tt =")), HasSubstr("'u_t' is missing"));
  EXPECT_THAT(error_in(edited("upper = [\"u = 0\"]", "")),
              HasSubstr("a boundary condition is missing"));
  EXPECT_THAT(
      error_in(edited("k*u_xx", "-u_xxx")),
      HasSubstr(
          "upper: a boundary condition is missing at x = 1, t = 0: the equations need 2 real"));
  EXPECT_THAT(error_in(heat, {"domain.y=[0, 1]", "pde.equations=['u_t = u_xx + u_yy']"}),
              HasSubstr("boundary.y.lower"));
  EXPECT_EQ(error_in(heat, {"pde.equations=['u_t + u_x = 0']", "boundary.x.upper=[]"}), "");
  EXPECT_EQ(error_in(edited("u_t =", "u_tt ="), {"pde.allow_missing_conditions=true"}), "");
}

TEST(Config, DataThatIsNotFiniteOrNotRealIsBadInput) {
  EXPECT_THAT(error_in(heat, {"initial.u='sqrt(x - 0.5)'"}), HasSubstr("not finite at x ="));
  EXPECT_THAT(error_in(heat, {"initial.u='1/(x - 0.5)'"}), HasSubstr("not finite at x = 0.5"));
  EXPECT_THAT(error_in(heat, {"pde.equations=['u_t = log(1 - t)*u_xx']"}), HasSubstr("not finite"));
  EXPECT_THAT(error_in(heat, {"initial.u='exp(i*x)'"}), HasSubstr("is a real field"));
  EXPECT_THAT(error_in(heat, {"pde.equations=['i*u_t = u_xx']"}),
              HasSubstr("2 real equation(s) for 1"));
}

TEST(Config, IsTheSameAsPeopleSaveIt) {
  std::string windows = "\xEF\xBB\xBF";
  for (const char c : edited("[0, 2]", "[0.0, \"1 + 1\",]"))
    windows += c == '\n' ? std::string("\r\n") : std::string(1, c);
  const auto config = written(windows, {"training.points.interior=5e4"});
  EXPECT_EQ(config.problem.domain.time().upper, 2);
  EXPECT_EQ(config.training.others.points.interior, 50000);
}

TEST(Config, TakesSignsPastedFromAPdfButKeepsThemInATitle) {
  const auto config = written("title = \"1\u20132\"\n" + edited("[0, 1]", "[\u22121,\u00a01]"),
                              {"domain.t=[\u22122, 2]"});
  EXPECT_EQ(config.problem.domain.box[expr::X].lower, -1);
  EXPECT_EQ(config.problem.domain.time().lower, -2);
  EXPECT_EQ(config.title, "1\u20132");
}

TEST(Config, TakesAGreekKeyWithoutQuotes) {
  const auto with = [](const std::string& line, const std::vector<std::string>& overrides = {}) {
    return written(edited("[constants]\nk = 1", line), overrides).resolved;
  };
  const std::string quoted = with("constants = { 'μ2' = 3, k = 'μ2' }");
  EXPECT_EQ(with("constants = { μ2 = 3, k = 'μ2' }"), quoted);
  EXPECT_EQ(with("constants = { μ2 = 1, k = 'μ2' }", {"constants.μ2=3"}), quoted);
}

TEST(Config, AStraySignIsNamedWhereverItStands) {
  for (const char* line : {"k = 1 §", "§", "[§]", "k = [§]", "[.]", "[[=]]", "k = { § }"})
    EXPECT_THAT(error_in(edited("k = 1", line)), HasSubstr("test.toml:2: Error while parsing"))
        << line;
}

TEST(Config, ADensityTimesItsLogarithmIsSafeAtZero) {
  const auto problem =
      written(heat, {"pde.equations='u_t = u_xx + u^2*log(u^2)*u'", "initial.u=0"}).problem;
  const expr::Real residual = problem.residuals().front();
  const std::array both{residual, partial(residual, expr::Symbol::field(0))};
  EXPECT_THAT(problem::evaluate_at(problem.on_initial_data(both), {{0.5}, {0}, {0}, {0}}),
              ElementsAre(ElementsAre(0), ElementsAre(0)));
}

TEST(Config, ItsResolvedFormResolvesToItself) {
  for (const auto& file : std::filesystem::recursive_directory_iterator(TPPINN_CONFIGS)) {
    const auto stem = file.path().stem();
    if (file.path().extension() != ".toml" || stem.string().starts_with("equation") ||
        stem == "boussinesq" || stem == "kdv5")
      continue;
    const auto config = problem::read_config(file.path());
    EXPECT_EQ(written(config.resolved).resolved, config.resolved) << file.path();
    EXPECT_EQ(written(config.resolved).resolved_json, config.resolved_json) << file.path();
  }
}

TEST(Config, AStageInheritsWhatItDoesNotSet) {
  const auto plan = written(heat, {"network.hidden=[5]", "training.points={interior=7, initial=8}",
                                   "training.stages=3",
                                   "training.stage=[{}, {hidden=[6, 6], points={initial=9}}]"})
                        .training;
  EXPECT_THAT(plan.stage(1).hidden, ElementsAre(5));
  EXPECT_THAT(plan.stage(2).hidden, ElementsAre(6, 6));
  EXPECT_EQ(plan.stage(2).points.interior, 7);
  EXPECT_EQ(plan.stage(2).points.initial, 9);
  EXPECT_EQ(plan.stage(1).fingerprint, plan.stage(3).fingerprint);
}

TEST(Config, OptimizersWithoutAToleranceHaveNone) {
  EXPECT_EQ(written(heat).training.tolerance, 1e-3);
  EXPECT_EQ(written(heat, {"training.optimizers=[{name='adam', steps=5}]"}).training.tolerance,
            std::nullopt);
}

TEST(Config, NoStageStraddlesABreak) {
  EXPECT_THAT(written(heat, {"domain.breaks=[0.5]", "training.stages=4"}).training.edges,
              ElementsAre(0, 0.5, 1, 1.5, 2));
  EXPECT_THAT(error_in(heat, {"domain.breaks=[0.5]", "training.stages=[0, 1, 2]"}),
              HasSubstr("the break at t = 0.5"));
}

TEST(Config, DurationsAreReadAsSlurmWritesThem) {
  EXPECT_EQ(problem::parse_duration("90s"), 90);
  EXPECT_EQ(problem::parse_duration("1.5m"), 90);
  EXPECT_EQ(problem::parse_duration("1-11:30:00"), 127800);
  EXPECT_EQ(problem::parse_duration("11:30"), std::nullopt) << "minutes or hours?";
}

double value_at(expr::Real expression, double x, double t) {
  return problem::evaluate_at({&expression, 1}, {{x}, {0}, {0}, {t}})[0][0];
}

TEST(ShippedSolitons, HaveTheirPublishedValuesAndSolveTheirEquations) {
  const std::map<std::string, double> values{{"boussinesq-one", 0.444917417069472},
                                             {"boussinesq-colliding", 0.636451762808775},
                                             {"boussinesq-chasing", 0.676254178743026},
                                             {"kdv5-one", 0.128716598351547},
                                             {"kdv5-two", 0.376978889292934}};
  for (const auto& [name, value] : values) {
    const auto problem = shipped("soliton/" + name).problem;
    const expr::Real exact = problem.reference.exact.front();
    EXPECT_NEAR(value_at(exact, 0.3, 0.7), value, 1e-13) << name;
    const expr::Real residual = substitute(problem.residuals().front(), [&](const expr::Symbol& s) {
      return derivative(exact, s.order);
    });
    EXPECT_NEAR(value_at(residual, 0.3, 0.7), 0, 1e-10) << name;
  }
}

TEST(Scales, FollowTheUnits) {
  const problem::Scales plain(written(heat).problem);
  const problem::Scales scaled(written(heat, {"domain={x=[0, 1e-6], t=[0, 2e3]}",
                                              "constants.k=1e-15", "initial.u='50*sin(pi*x*1e6)'"})
                                   .problem);
  EXPECT_NEAR(plain.time(), 1 / (M_PI * M_PI), 1e-6);
  EXPECT_NEAR(scaled.time() / plain.time(), 1e3, 1e-6);
  EXPECT_NEAR(scaled.length(expr::X) / plain.length(expr::X), 1e-6, 1e-15);
  EXPECT_NEAR(scaled.amplitudes()[0] / plain.amplitudes()[0], 50, 1e-9);
}

}  // namespace
}  // namespace tppinn::test
