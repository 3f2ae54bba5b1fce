#include "problem/initial_states.hpp"

#include <ATen/ops/fft_fft.h>
#include <ATen/ops/fft_fftfreq.h>
#include <ATen/ops/fft_ifft.h>
#include <ATen/ops/real.h>

#include <numbers>

#include "tppinn/compute/random.hpp"
#include "tppinn/compute/tensor.hpp"
#include "tppinn/problem/grid.hpp"

namespace tppinn::problem {
namespace {

using expr::Real;

constexpr double most_charge = 32;
// With so many nodes in its length, noise is interpolated to about a millionth.
constexpr double nodes_in_a_length = 5;
constexpr double fewest_nodes = 32;
constexpr double most_nodes = 1 << 24;

/// At `places`, or at the coordinates themselves if there are none.
Real look_up(const std::shared_ptr<expr::Table>& table, const std::vector<expr::Value>& places,
             const Problem& problem) {
  const auto place = [&](expr::Axis axis) {
    return axis < places.size() ? places[axis].re
                                : problem.graph->variable(expr::Symbol::coordinate(axis));
  };
  return problem.graph->look_up({table}, {place(expr::X), place(expr::Y), place(expr::Z)});
}

/// NaN unless the argument is there, and a real constant.
double number(const std::vector<expr::Value>& arguments, std::size_t n) {
  const bool is_there = n < arguments.size() && !arguments[n].is_complex;
  return is_there ? arguments[n].re.constant().value_or(std::nan("")) : std::nan("");
}

}  // namespace

expr::Value ground_state(std::vector<expr::Value> arguments, bool is_vortex, const Field& field,
                         const std::string& origin, Problem& problem) {
  const double norm = number(arguments, 0);
  const double charge = is_vortex ? number(arguments, 1) : 0;
  const bool has_numbers =
      norm > 0 && charge == std::round(charge) && std::abs(charge) <= most_charge;
  if (has_numbers) arguments.erase(arguments.begin(), arguments.begin() + (is_vortex ? 2 : 1));
  const auto is_place = [](const expr::Value& a) { return !a.is_complex && !a.re.is_trained(); };
  if (!has_numbers || !std::ranges::all_of(arguments, is_place) ||
      (!arguments.empty() && std::ssize(arguments) != problem.domain.dimensions())) {
    throw std::invalid_argument(std::string("expected a norm above zero, ") +
                                (is_vortex ? "a whole charge of at most 32, " : "") +
                                "and perhaps a real value for each space coordinate");
  }
  if (is_vortex && problem.domain.dimensions() < 2)
    throw std::invalid_argument("a vortex needs two or three space coordinates");

  const auto own = &field - problem.fields.data();
  auto& states = problem.ground_states;
  auto state = std::ranges::find_if(states, [&](const GroundState& each) {
    return each.norms[own] == 0 || (each.norms[own] == norm && each.charges[own] == charge);
  });
  if (state == states.end()) {
    state = states.insert(state, {.norms = std::vector<double>(problem.fields.size()),
                                  .charges = std::vector<int>(problem.fields.size()),
                                  .origin = origin});
    for (int c = 0; c < problem.components(); ++c)
      state->tables.push_back(std::make_shared<expr::Table>());
  }
  state->norms[own] = norm;
  state->charges[own] = static_cast<int>(charge);
  const auto part = [&](int n) {
    return look_up(state->tables[field.component + n], arguments, problem);
  };
  return charge == 0 || !field.is_complex ? expr::Value::real(part(0))
                                          : expr::Value::complex(part(0), part(1));
}

expr::Value noise(const std::vector<expr::Value>& arguments, const Problem& problem) {
  const double length = number(arguments, 0);
  const double seed = number(arguments, 1);
  if (arguments.size() != 2 || !(length > 0 && seed >= 0 && seed < 0x1p53) ||
      seed != std::round(seed))
    throw std::invalid_argument("expected a length above zero, and a whole number as the seed");
  if (problem.domain.dimensions() == 0)
    throw std::invalid_argument("noise needs a space coordinate");

  const auto table = std::make_shared<expr::Table>();
  std::vector<Index> shape;
  double nodes = 1;
  for (const expr::Axis axis : problem.domain.space_axes()) {
    const Interval side = problem.domain.box[axis];
    if (length > side.length()) throw std::invalid_argument("the length is more than the box's");
    const double count =
        std::max(fewest_nodes, std::ceil(nodes_in_a_length * side.length() / length));
    nodes *= count;
    if (nodes > most_nodes)
      throw std::invalid_argument(
          "the length is too short for this box: it would take over 16 million nodes");
    shape.insert(shape.begin(), std::llround(count));
    table->axes[axis] = {evenly_spaced(side, shape.front(), true), side.length()};
  }

  std::vector<double> white(std::llround(nodes));
  for (std::size_t n = 0; n < white.size(); ++n)
    white[n] = compute::normal(compute::derive_key(std::llround(seed), 0), n);
  Tensor values = compute::to_tensor(white).view(shape);
  for (const expr::Axis axis : problem.domain.space_axes()) {
    const Tensor turns =
        at::fft_fftfreq(values.size(-1 - axis), 1, at::kDouble)
            .mul_(2 * std::numbers::pi * length * static_cast<double>(values.size(-1 - axis)) /
                  problem.domain.box[axis].length());
    const Tensor spectrum =
        at::fft_fft(values.movedim(-1 - axis, -1)).mul_(turns.square().div_(-4).exp_());
    values = at::real(at::fft_ifft(spectrum)).movedim(-1, -1 - axis);
  }
  values = values.sub(values.mean());
  table->values = compute::to_vector(values.div_(values.square().mean().sqrt()).flatten());
  return expr::Value::real(look_up(table, {}, problem));
}

}  // namespace tppinn::problem
