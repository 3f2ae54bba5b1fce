#include <fmt/format.h>
#include <gmock/gmock.h>

#include "support/fixtures.hpp"

namespace tppinn::test {
namespace {

using testing::HasSubstr;

/// Conditions are lists without their brackets. An axis with no entry here is periodic.
struct Case {
  std::string equations;
  std::string initial;
  std::vector<std::string> ends;  // lower and upper of x, then of y
  std::string fields = "u = 'real'";
  std::string domain = "x = [0, 1], t = [0, 1]";
};

constexpr const char* square = "x = [0, 1], y = [0, 1], t = [0, 1]";
constexpr const char* pair = "u = 'real', v = 'real'";
constexpr const char* flow = "u = 'real', v = 'real', p = 'real'";
constexpr const char* navier_stokes =
    "'u_t + u*u_x + v*u_y + p_x/1000 = 1e-6*(u_xx + u_yy)', "
    "'v_t + u*v_x + v*v_y + p_y/1000 = 1e-6*(v_xx + v_yy)', 'u_x + v_y = 0'";
constexpr const char* shallow_water =
    "'p_t + diff(p*u, x) + diff(p*v, y) = 0', 'u_t + u*u_x + v*u_y + 9.81*p_x = 0', "
    "'v_t + u*v_x + v*v_y + 9.81*p_y = 0'";
constexpr const char* no_slip = "'u = 0', 'v = 0'";

std::string error_in(const Case& c, const std::vector<std::string>& overrides = {}) {
  std::string text = fmt::format("domain = {{ {} }}\ninitial = {{ {} }}\n", c.domain, c.initial);
  text += fmt::format("pde = {{ fields = {{ {} }}, equations = [{}] }}\n", c.fields, c.equations);
  for (std::size_t n = 0; n < c.ends.size(); ++n)
    text +=
        fmt::format("boundary.{}.{} = [{}]\n", "xy"[n / 2], n % 2 ? "upper" : "lower", c.ends[n]);
  if (c.ends.size() == 2 && c.domain.find('y') != std::string::npos)
    text += "boundary.y.periodic = true\n";
  return message_of([&] { written(text, overrides); });
}

void expect_sound(const std::vector<Case>& cases) {
  for (const Case& c : cases) EXPECT_EQ(error_in(c), "") << c.equations;
}

void expect_lacking(const std::string& face, const std::vector<Case>& cases) {
  for (const Case& c : cases) {
    EXPECT_THAT(error_in(c), HasSubstr("boundary." + face + ": a boundary condition is missing"))
        << c.equations;
    EXPECT_EQ(error_in(c, {"pde.allow_missing_conditions=true"}), "") << c.equations;
  }
}

TEST(Boundary, WhatFlowsInNeedsACondition) {
  expect_lacking("x.lower",
                 {{"'u_t + u_x = u'", "u = 1", {"", "'u = 1'"}},
                  {"'u_t + u*u_x = 0'", "u = 1", {"", "'u = 1'"}},
                  {"'u_t + (t - 0.9)*u_x = 0'", "u = 1", {"", "'u = 1'"}},
                  {"'u_t + 3e8*u_x = 0'",
                   "u = 1",
                   {"", "'u = 1'"},
                   "u = 'real'",
                   "x = [0, 1e-6], t = [0, 1e-14]"},
                  {"'u_t + u_x = i*u'", "u = 1", {"", "'u = 1'"}, "u = 'complex'"},
                  {"'u_t + u_x = u_yy'", "u = 1", {"", "'u = 1'"}, "u = 'real'", square},
                  {"'u_t + (y - 0.95)*u_x = 0'", "u = 1", {"", "'u = 1'"}, "u = 'real'", square}});
  expect_lacking("x.upper", {{"'u_t = u_x'", "u = 1", {"'u = 1'", ""}},
                             {"'u_t + (0.5 - x)*u_x = 0'", "u = 1", {"'u = 1'", ""}}});
  expect_sound({{"'u_t + u_x = u'", "u = 1", {"'u = 1'", ""}},
                {"'u_t + (x - 0.5)*u_x = 0'", "u = 1", {"", ""}},
                {"'u_t - sin(pi*x)*u_x = 0'", "u = 1", {"", ""}},
                {"'u_t + u*u_x = 0'", "u = 0", {"'u = t'", ""}},
                {"'u_t + u*u_x = -1'", "u = 'exp(-200*(x - 0.5)^2)'", {"", "'u = -t'"}}});
}

TEST(Boundary, ASystemNeedsOneForEachIncomingWave) {
  const std::string line = "'8.9e-12*u_t + v_x = 0', '1.3e-6*v_t + u_x = 0'";
  const std::string exchange = "'u_t + u_x = v', 'v_t - v_x = u'";
  const std::string rest = "u = 0, v = 0";
  expect_sound({{line, rest, {"'u = sin(t)'", "'v = 0'"}, pair},
                {line, rest, {"'u = -sqrt(1.3e-6/8.9e-12)*v'", "'u = 0'"}, pair},
                {exchange, rest, {"'u = 1'", "'v = u'"}, pair},
                {"'u_t + u_x/2 = v', 'v_t + v_x/2 = u_xx'", rest, {"'u = 0'", "'u = 0'"}, pair},
                {"'u_t = u_xx - v', 'v_t = 1000*v + u'", rest, {"'u_x = 0'", "'u_x = 0'"}, pair},
                {shallow_water,
                 "u = 0, v = '1e-5*sin(pi*y)', p = 4000",
                 {"'u = 0'", "'u = 0'", "'v = 0'", "'v = 0'"},
                 flow,
                 square}});
  expect_lacking(
      "x.lower",
      {{line, rest, {"'u = sqrt(1.3e-6/8.9e-12)*v'", "'u = 0'"}, pair},
       {exchange, rest, {"'v = 0'", "'u = 0'"}, pair},
       {"'u_t = u_xx + v', 'v_t = 1e-4*v_xx + u'", rest, {"'u = 0', 'u_x = 0'", no_slip}, pair},
       {shallow_water, "u = 9, v = 0, p = 1", {"'u = 9', 'v = 0'", "'p = 1'"}, flow, square}});
  expect_lacking("x.upper", {{line, rest, {no_slip, ""}, pair},
                             {"'v_t + diff(v*u, x) = 0', 'u_t + u*u_x + v_x = 0'",
                              "u = 0, v = 1",
                              {"'u = 0', 'v = 1'", ""},
                              pair}});
}

TEST(Boundary, ADerivativeAlongAFaceIsNoCondition) {
  const std::string heat = "'u_t = u_xx + u_yy + u^2'";
  const auto with_top = [&](const std::string& top) {
    return Case{heat, "u = 0", {"'u_x = 0'", "'u_x = 0'", "'u_y = 0'", top}, "u = 'real'", square};
  };
  expect_lacking("y.upper", {with_top("'u_x = 0'"), with_top("'u_xx = 1'")});
  EXPECT_THAT(error_in(with_top("'u_x = 0'")), HasSubstr("y = 1, t = 0: the equations need 1"));
  expect_sound({with_top("'u_x + u_y = 0'"), with_top("'u_t + u_y = u_xx'"),
                with_top("'step(x - 0.5)*u + step(0.5 - x)*u_y = 0'")});
}

TEST(Boundary, RobinDynamicAndAbsorbingConditionsAreSound) {
  const std::string wave = "'u_tt = 340^2*u_xx - u'";
  expect_sound({{"'u_t = 1e-7*u_xx'", "u = 0", {"'u_x = -u'", "'u_x = 1e9*(1 - u)'"}},
                {"'u_t = u_xx'", "u = 0", {"'u_t = u_x'", "'u*u_x = -u^4'"}},
                {"'u_t = u_xx'", "u = 0", {"'t*u = 0'", "'u_xx = 0'"}},
                {wave, "u = 0, u_t = 0", {"'u_t = 340*u_x'", "'u_tt = -u_x'"}},
                {"'i*u_t + u_xx = 0'", "u = 0", {"'u_x = -i*u'", "'u = 0'"}, "u = 'complex'"}});
  expect_lacking("x.upper", {{wave, "u = 0, u_t = 0", {"'u = 0'", "'u_t = 340*u_x'"}},
                             {"'i*u_t + u_xx = 0'",
                              "u = 0",
                              {"'u = 0'", "'real(u) = 0', '2*real(u) = 0'"},
                              "u = 'complex'"}});
}

TEST(Boundary, HigherOrdersNeedTheirConditionsAtTheRightEnds) {
  const std::string beam = "'670*u_xxxx + 3.1*u_tt = 1'";
  const std::string two = "'u = 0', 'u_x = 0'";
  const std::string no_flux = "'u_x = 0', 'v_x = 0'";
  expect_sound({{beam, "u = 0, u_t = 0", {two, "'u_xx = 0', 'u_xxx = 0'"}},
                {"'u_t + 6*u*u_x + u_xxx = 0'", "u = 1", {"'u = 1'", "'u = 1', 'u_x = 0'"}},
                {"'u_t + u_xxxxx = 0'", "u = 0", {two + ", 'u_xx = 0'", two}},
                {"'u_t - u_xxt + u_x = 0'", "u = 0", {"'u = 0'", "'u = 0'"}},
                {"'u_t = v_xx', 'v = u^3 - u - 1e-4*u_xx'", "u = 0.1", {no_flux, no_flux}, pair}});
  expect_lacking("x.upper", {{"'u_t + u_xxx = 0'", "u = 0", {two, "'u = 0'"}},
                             {beam, "u = 0, u_t = 0", {two, "'u = 0', 'u_t = 0'"}}});
}

TEST(Boundary, IncompressibleFlowMayLeaveWhereOnlyThePressureIsGiven) {
  const auto channel = [](const std::string& outlet, const std::string& wall) {
    return Case{navier_stokes,
                "u = 'y*(1 - y)', v = 0",
                {"'u = y*(1 - y)', 'v = 0'", outlet, no_slip, wall},
                flow,
                square};
  };
  const std::string wall = "'v = 0', 'v_x = 0'";
  expect_sound({channel("'p = 0'", no_slip),
                channel("'p = 0', 'v = 0'", "'v = 0', 'u_y = 0'"),
                channel("'u_x = 0', 'v_x = 0'", no_slip),
                {"'u_t + v_y*u_x - v_x*u_y = u_xx + u_yy', 'v_xx + v_yy = -u'",
                 "u = 1",
                 {wall, wall},
                 pair,
                 square}});
  expect_lacking("x.upper", {channel("", no_slip)});
  expect_lacking("y.upper",
                 {channel("'p = 0'", "'v = 0'"), channel("'p = 0'", "'v = 0', 'v_y = 0'")});
}

TEST(Boundary, AViscousGasMayHaveItsPressureGiven) {
  const std::string gas =
      "'u_t + p_x = u_xx + u_yy', 'v_t + p_y = v_xx + v_yy', 'p_t + u_x + v_y = 0'";
  const std::string rest = "u = 0, v = 0, p = 0";
  expect_sound({{gas, rest, {no_slip, "'p = 0', 'v_x = 0'"}, flow, square}});
  expect_lacking("x.upper", {{gas, rest, {no_slip, "'p = 0', 'u = 0'"}, flow, square}});
}

TEST(Boundary, AnAxisOfSymmetryNeedsNoCondition) {
  for (const char* radial : {"'u_t = u_xx + u_x/x'", "'u_t = diff(x^2*u_x, x)/x^2'",
                             "'x*u_t = diff(x*u_x, x)'", "'u_t = x^2*u_xx + x*u_x/9 - u'"}) {
    expect_sound({{radial, "u = 0", {"'u_x = 0'", "'u = 1'"}}, {radial, "u = 0", {"", "'u = 1'"}}});
    expect_lacking("x.upper", {{radial, "u = 0", {"'u_x = 0'", ""}}});
  }
  expect_lacking("x.lower", {{"'u_t = u_xx + u_x/(x + 0.01)'", "u = 0", {"", "'u = 1'"}}});
}

TEST(Boundary, WhereTheModesCannotTellTheConditionsAreCounted) {
  EXPECT_THAT(error_in({"'u_t + u*u_x = 1'", "u = 0", {"", ""}}),
              HasSubstr("need 1 real condition(s) along x"));
  EXPECT_THAT(error_in({"'u_t = v', 'v_xx = u'", "u = 0", {"'v = 0'", ""}, pair}),
              HasSubstr("a boundary condition is missing"));
}

}  // namespace
}  // namespace tppinn::test
