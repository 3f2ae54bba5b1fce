#include "tppinn/expr/jumps.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <limits>
#include <random>

#include "tppinn/expr/calculus.hpp"
#include "tppinn/expr/tape.hpp"

namespace tppinn::expr {
namespace {

// Enough that a walk among a few switches along each axis enters every cell that they make.
constexpr int lines = 96;
constexpr int steps_along_coordinate = 128;
// Fields come in any units. Below 1e-9, sums such as exp(u) - 1 are steps of rounding.
constexpr int least_decade = -9;
constexpr int greatest_decade = 24;
// A change of sign is closed in on to below the rounding of its step along the line.
constexpr int halvings = 56;
// Across a jump the difference is the same at both these distances, given in steps along the line.
// It falls a hundred thousand times for a kink, and still ten times for a fifth root.
constexpr double near = 1e-9;
constexpr double far = 1e-4;
// Of the expression's size nearby. A smaller difference is rounding.
constexpr double least_jump = 1e-10;

std::optional<Real> switch_of(Real node) {
  switch (node.op()) {
    case Op::Step:
    case Op::Abs: return node.left();
    case Op::Min:
    case Op::Max: return node.left() - node.right();
    case Op::Sqrt:
    case Op::Modulus: {
      // sqrt(x^2) is abs(x). With more variables the zeros are points, and bear no delta.
      if (node.is_trained()) return std::nullopt;
      const auto symbols = symbols_in({&node, 1});
      return symbols.size() == 1 ? std::optional(partial(node, symbols.front())) : std::nullopt;
    }
    default: return std::nullopt;
  }
}

std::vector<Real> with_other_switches(std::vector<Real> switches, Real expression) {
  const auto is_new = [&](Real level) { return std::ranges::count(switches, level) == 0; };
  std::ranges::copy(switches_in(expression, is_new), std::back_inserter(switches));
  return switches;
}

std::vector<Symbol> symbols_of(Real expression, std::vector<Real> switches) {
  switches.push_back(expression);
  return symbols_in(switches);
}

/// Where output `output` of a tape changes sign.
struct SignChange {
  std::size_t output;
  double place;
  double step;  ///< the distance between the samples on its two sides
};

/// A walk that changes one variable at a time. It looks for jumps along each line, and goes on from
/// a cell between two crossings or from where a switch turns, each as likely as another however
/// narrow it is. So it finds a small inclusion that even samples would miss.
class Walk {
 public:
  // NOLINTNEXTLINE(bugprone-random-generator-seed): it is the same walk every time
  Walk(Real expression, const std::vector<Real>& wanted, const Region& region)
      : region_(region),
        switches_(with_other_switches(wanted, expression)),
        wanted_(wanted.size()),
        symbols_(symbols_of(expression, switches_)),
        value_(symbols_, {&expression, 1}),
        levels_(symbols_, switches_) {
    const std::vector<Symbol> switching = symbols_in(switches_);
    for (std::size_t n = 0; n < symbols_.size(); ++n) {
      const Column samples = samples_of(symbols_[n]);
      point_.push_back(draw(symbols_[n]));
      if (samples.empty() || !std::ranges::binary_search(switching, symbols_[n])) continue;
      std::vector<Real> slopes;
      for (const Real level : switches_) slopes.push_back(partial(level, symbols_[n]));
      directions_.push_back({n, samples, Tape(symbols_, slopes)});
    }
  }

  std::optional<std::string> find_jump() {
    for (int line = 0; line < lines && !directions_.empty(); ++line) {
      for (std::size_t n = 0; n < symbols_.size(); ++n) {
        if (std::ranges::count(directions_, n, &Direction::variable) == 0)
          point_[n] = draw(symbols_[n]);
      }
      if (auto place = follow(directions_[line % directions_.size()])) return place;
    }
    return std::nullopt;
  }

 private:
  struct Direction {
    std::size_t variable;
    Column samples;
    Tape slopes;  // of the switches
  };

  double uniform(double lower, double upper) {
    return std::lerp(lower, upper, std::generate_canonical<double, 53>(chance_));
  }

  double draw(const Symbol& symbol) {
    if (symbol.kind == Symbol::Kind::Coordinate)
      return uniform(region_[symbol.index].first, region_[symbol.index].second);
    const double size = std::pow(10, least_decade * std::pow(uniform(-1, 1), 3));  // most near 1
    return std::copysign(size, uniform(-1, 1));
  }

  /// Increasing. A switch on the region's very edge has nothing on its far side, so they stop
  /// short.
  [[nodiscard]] Column samples_of(const Symbol& symbol) const {
    Column samples;
    if (symbol.kind == Symbol::Kind::Coordinate) {
      const auto [lower, upper] = region_[symbol.index];
      for (int n = 0; n <= steps_along_coordinate && lower < upper; ++n) {
        const double share = static_cast<double>(n) / steps_along_coordinate;
        samples.push_back(std::lerp(lower, upper, std::clamp(share, near, 1 - near)));
      }
      return samples;
    }
    for (int half = 2 * least_decade; half <= 2 * greatest_decade; ++half)
      samples.insert(samples.end(), {-std::pow(10, half / 2.0), std::pow(10, half / 2.0)});
    std::ranges::sort(samples);
    return samples;
  }

  [[nodiscard]] std::vector<Column> along(const Tape& tape, std::size_t variable,
                                          const Column& places) const {
    std::vector<Column> inputs;
    inputs.reserve(point_.size());
    for (const double value : point_) inputs.emplace_back(places.size(), value);
    inputs[variable] = places;
    return tape.evaluate(inputs);
  }

  [[nodiscard]] std::vector<SignChange> crossings(const Tape& tape, std::size_t variable,
                                                  const Column& samples) const {
    std::vector<SignChange> found;
    Column halves;  // from the middle of each bracket to its positive end
    const std::vector<Column> values = along(tape, variable, samples);
    for (std::size_t output = 0; output < values.size(); ++output) {
      const Column& level = values[output];
      for (std::size_t last = 0, n = 1; n < samples.size(); ++n) {
        if (level[n] == 0) continue;
        if (std::copysign(1, level[n]) * level[last] < 0 && !std::isnan(level[n])) {
          const double step = samples[n] - samples[last];
          found.push_back({output, samples[last] + (step / 2), step});
          halves.push_back(std::copysign(step / 2, level[n]));
        }
        last = n;
      }
    }
    Column middles(found.size());
    for (int round = 0; round < halvings && !found.empty(); ++round) {
      std::ranges::transform(found, middles.begin(), &SignChange::place);
      const std::vector<Column> levels = along(tape, variable, middles);
      for (std::size_t n = 0; n < found.size(); ++n) {
        halves[n] /= 2;
        found[n].place += levels[found[n].output][n] < 0 ? halves[n] : -halves[n];
      }
    }
    return found;
  }

  [[nodiscard]] bool jumps_at(const SignChange& crossing, std::size_t variable) const {
    const double rounding = 16 * std::numeric_limits<double>::epsilon() * std::abs(crossing.place);
    Column places;
    for (const double distance : {near, far, 1.0}) {
      const double reach = distance * std::max(crossing.step, rounding / near);
      places.insert(places.end(), {crossing.place - reach, crossing.place + reach});
    }
    const Column f = along(value_, variable, places).front();
    double size = std::numeric_limits<double>::min() / least_jump;
    for (const double value : f) size = std::fmax(size, std::abs(value));
    const double jump = std::abs(f[1] - f[0]);
    const double wider = std::fmax(std::abs(f[3] - f[0]), std::abs(f[1] - f[2]));
    return jump > least_jump * size && !(jump < wider / 2);
  }

  std::optional<std::string> follow(const Direction& direction) {
    const std::size_t variable = direction.variable;
    const std::vector<SignChange> turns = crossings(direction.slopes, variable, direction.samples);
    Column samples = direction.samples;
    for (const SignChange& turn : turns) samples.push_back(turn.place);
    std::ranges::sort(samples);

    Column edges;  // of cells; a field's outer ones have no end
    if (symbols_[variable].kind == Symbol::Kind::Coordinate)
      edges = {samples.front(), samples.back()};
    for (const SignChange& crossing : crossings(levels_, variable, samples)) {
      if (crossing.output < wanted_ && jumps_at(crossing, variable))
        return describe(crossing, variable);
      const auto is_same = [&](double edge) {
        return std::abs(edge - crossing.place) < near * crossing.step;
      };
      if (std::ranges::none_of(edges, is_same)) edges.push_back(crossing.place);
    }
    std::ranges::sort(edges);

    Column choices{draw(symbols_[variable])};
    for (std::size_t n = 1; n < edges.size(); ++n)
      choices.push_back(uniform(edges[n - 1], edges[n]));
    // Just beside a turn, since a line through the very tip of a cone sees a kink that has no
    // delta.
    for (const SignChange& turn : turns) choices.push_back(turn.place + (far * turn.step));
    point_[variable] = choices[chance_() % choices.size()];
    return std::nullopt;
  }

  std::string describe(const SignChange& crossing, std::size_t variable) {
    point_[variable] = std::abs(crossing.place) < near * crossing.step ? 0 : crossing.place;
    std::vector<std::string> place;
    for (const Symbol& symbol : symbols_in({&switches_[crossing.output], 1})) {
      if (symbol.kind != Symbol::Kind::Coordinate)
        return "where a field or an unknown makes step, abs, min or max change sides";
      place.push_back(fmt::format("{} = {:.6g}",
                                  switches_.front().graph->coordinate_names[symbol.index],
                                  point_[std::ranges::find(symbols_, symbol) - symbols_.begin()]));
    }
    return fmt::format("at {}", fmt::join(place, ", "));
  }

  Region region_;
  std::vector<Real> switches_;  // the wanted ones first
  std::size_t wanted_;
  std::vector<Symbol> symbols_;
  Tape value_;
  Tape levels_;
  std::vector<Direction> directions_;
  Column point_;
  std::mt19937_64 chance_;
};

}  // namespace

std::vector<Real> switches_in(Real expression, const std::function<bool(Real)>& is_wanted) {
  std::vector<Real> found;
  for (const Real node : subexpressions({&expression, 1})) {
    const auto level = switch_of(node);
    if (level && std::ranges::count(found, *level) == 0 && is_wanted(*level))
      found.push_back(*level);
  }
  return found;
}

std::optional<std::string> find_jump(Real expression, const std::vector<Real>& switches,
                                     const Region& region) {
  return switches.empty() ? std::nullopt : Walk(expression, switches, region).find_jump();
}

std::string dropped_delta(const std::string& place) {
  return fmt::format(
      "this derivative would drop a delta: what it is taken of, or a lower derivative, jumps {}; "
      "{}",
      place, how_to_smooth);
}

}  // namespace tppinn::expr
