// Jets, gradients and Jacobian rows against nested autograd.
#include <ATen/ops/ones_like.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/zeros.h>

#include "support/fixtures.hpp"
#include "support/oracle.hpp"
#include "tppinn/network/evaluate.hpp"
#include "tppinn/network/initialization.hpp"
#include "tppinn/network/polynomials.hpp"
#include "tppinn/network/tile.hpp"

namespace tppinn::test {
namespace {

using compute::Activation;
using expr::MultiIndex;
using expr::Symbol;

struct Shape {
  std::vector<Index> hidden;
  int components;
  bool periodic;
  std::vector<MultiIndex> orders;
  MultiIndex degree{};
  std::vector<network::Vector> waves{};
};

std::vector<Shape> shapes() {
  return {{{1}, 1, false, {{0, 0, 0, 1}}},
          {{20, 20, 20}, 2, true, {{2, 0, 0, 0}, {0, 0, 0, 1}}},
          {{33, 5, 17}, 3, false, {{4, 0, 0, 0}, {0, 0, 0, 2}}},
          {{7, 6, 7, 3}, 1, true, {{5, 0, 0, 0}, {2, 0, 0, 1}}},
          {{9, 8}, 2, true, {{2, 0, 0, 0}, {0, 2, 0, 0}, {1, 1, 0, 1}}},
          {{4}, 2, false, {{3, 0, 0, 0}, {1, 0, 0, 1}}, {5, 0, 0, 2}},
          {{3, 2}, 1, false, {{2, 0, 0, 0}, {0, 1, 0, 1}}, {2, 2, 0, 1}},
          {{5, 4}, 1, false, {{6, 0, 0, 0}, {0, 3, 0, 0}, {0, 0, 0, 1}}},
          {{6, 5}, 1, false, {{5, 0, 0, 0}, {0, 0, 0, 1}}, {3, 0, 0, 1}},
          {{6, 5}, 2, true, {{3, 0, 0, 0}, {1, 1, 0, 1}}, {}, {{1, 0, 0, -0.5}, {7, -2, 0, 30}}},
          {{4, 3}, 1, false, {{8, 0, 0, 0}}},
          {{3, 2}, 1, false, {{3, 3, 0, 2}}},
          {{6, 5}, 2, true, {{2, 0, 0, 0}, {0, 2, 0, 0}, {0, 0, 2, 0}, {0, 0, 0, 1}}},
          {{4, 3}, 1, false, {{1, 0, 1, 0}, {0, 1, 1, 1}}},
          {{}, 2, false, {{3, 0, 0, 0}, {0, 1, 2, 1}}, {5, 3, 4, 2}}};
}

class Jets : public testing::TestWithParam<std::tuple<Shape, Activation>> {
 protected:
  static constexpr Index count = 37;

  Jets() : shape(std::get<0>(GetParam())) {
    const auto length = [&](expr::Axis axis) {
      return std::ranges::any_of(shape.orders, [&](auto& order) { return order[axis] > 0; }) ? 2.0
                                                                                             : 0.0;
    };
    model.architecture = {
        .chart = {.box = {{{-3, 5}, {0, length(expr::Y)}, {0, length(expr::Z)}, {1, 1.5}}},
                  .periodic = {shape.periodic, false, false},
                  .amplitudes = compute::to_vector(noise({shape.components}, 2).add(3)),
                  .waves = shape.waves},
        .hidden = shape.hidden,
        .activation = std::get<1>(GetParam()),
        .degrees = network::degrees_within(shape.degree)};
    model.parameters = network::xavier_parameters(model.architecture, 3);
    model.parameters.add_(noise(model.parameters.sizes(), 4), 0.1);
    // A series has no weights but its coefficients.
    is_used = at::ones_like(model.parameters);
    if (shape.hidden.empty()) network::coefficients(model.architecture, is_used.zero_()).fill_(1);
    model.parameters.mul_(is_used);
    points = loss::draw_points(device, {model.architecture.chart.box, count, 5}, 0);
    points[compute::PointWeight].fill_(1);

    // Two residuals that are nonlinear in the fields, and have a coefficient that varies.
    const auto field = [&](int c, const MultiIndex& order) {
      return graph.variable(Symbol::field(c, order));
    };
    const int last = shape.components - 1;
    const expr::Real x = graph.variable(Symbol::coordinate(expr::X));
    residuals = {field(0, shape.orders.front()) * field(last, {}),
                 x * field(last, shape.orders.back()) + field(0, {})};
    parameters = model.parameters.clone().requires_grad_();
    const Oracle oracle(model.architecture, parameters, points);
    expected =
        at::stack({oracle.field(0, shape.orders.front()).mul(oracle.field(last)),
                   points[0].mul(oracle.field(last, shape.orders.back())).add(oracle.field(0))});
  }

  compute::Device device = compute::Device::cpu(2);
  Shape shape;
  network::Model model;
  Tensor points, is_used, parameters, expected;
  expr::Graph graph;
  std::vector<expr::Real> residuals;
};

TEST_P(Jets, GiveEveryDerivative) {
  const Oracle oracle(model.architecture, model.parameters, points);
  auto orders = network::close_downward(shape.orders);
  if (orders.size() > 12) orders = {orders[5], orders[orders.size() / 2], orders.back()};
  std::vector<Symbol> symbols;
  symbols.reserve(orders.size());
  for (const MultiIndex& order : orders)
    symbols.push_back(Symbol::field(shape.components - 1, order));
  const Tensor values =
      network::evaluate(device, model, symbols, points.narrow(0, 0, expr::axis_count));
  for (Index n = 0; n < std::ssize(symbols); ++n) {
    EXPECT_LT(mismatch(values[n], oracle.field(symbols[n].index, symbols[n].order)), 1e-10) << n;
  }
}

TEST_P(Jets, GiveTheLossAndItsGradient) {
  const std::vector<loss::ResidualBlock> blocks{
      {loss::Term::Pde, residuals, loss::StoredPoints{points}}};
  const Tensor total = expected.square().sum();
  const Tensor gradient = gradient_of(total, parameters).mul(is_used);
  for (const auto& [precision, bound] :
       {std::pair(at::kDouble, 1e-10), std::pair(at::kFloat, 1e-4)}) {
    const auto sums = loss::Loss::create(alone(device), model.architecture, blocks, precision)
                          ->gradient(model.parameters);
    EXPECT_NEAR(sums.total() / total.item<double>(), 1, bound);
    EXPECT_LT(mismatch(sums.projection.mul(2), gradient), bound);
  }
}

TEST_P(Jets, GiveTheJacobiansRows) {
  const network::Formula formula(device, model.architecture, residuals);
  network::TileShape room;
  room.make_room_for(formula);
  constexpr Index lanes = 64;
  network::Tile<double> tile(device, model.architecture, room, lanes);
  const auto target = tile.begin(formula, count);
  device.backend<double>().launch(
      compute::LoadPoints{{target.rows, lanes}, target, compute::view<double>(points), 0, count});
  tile.embed();
  const Tensor values = at::zeros({2, lanes}, at::kDouble);
  const Tensor jacobian = at::zeros({parameters.numel(), 2 * lanes}, at::kDouble);
  tile.linearize(model.parameters.data_ptr<double>(), compute::view<double>(values));
  tile.write_jacobian(model.parameters.data_ptr<double>(), compute::view<double>(jacobian));

  for (const auto& [equation, point] : {std::pair<Index, Index>(0, 0), {1, count - 1}}) {
    EXPECT_LT(mismatch(jacobian.select(1, (equation * lanes) + point),
                       gradient_of(expected[equation][point], parameters).mul(is_used)),
              1e-10);
  }
  EXPECT_EQ(jacobian.slice(1, count, lanes).abs().max().item<double>(), 0)
      << "padding must weigh nothing";

  const std::vector<loss::ResidualBlock> blocks{
      {loss::Term::Pde, residuals, loss::StoredPoints{points}}};
  const auto loss = loss::Loss::create(alone(device), model.architecture, blocks, at::kDouble);
  const auto sums = loss->normal_equations(model.parameters);
  EXPECT_LT(mismatch(sums.gram.whole.tril(), jacobian.mm(jacobian.t()).tril()), 1e-10);
  EXPECT_LT(mismatch(sums.projection, jacobian.mv(values.flatten())), 1e-10);
}

INSTANTIATE_TEST_SUITE_P(ManyShapes, Jets,
                         testing::Combine(testing::ValuesIn(shapes()),
                                          testing::Values(Activation::Tanh, Activation::Sin,
                                                          Activation::Cos, Activation::Sigmoid,
                                                          Activation::Swish)));

TEST(Inheritance, KeepsTheFunctionInAWiderNetworkOnAnotherChart) {
  network::Model donor{
      {.chart = {.box = {{{0, 1}, {0, 0}, {0, 0}, {0, 2}}}, .amplitudes = {2}}, .hidden = {4, 5}},
      {}};
  donor.parameters = noise({donor.architecture.parameter_count()}, 1);
  network::Model heir{
      {.chart = {.box = {{{0, 1}, {0, 0}, {0, 0}, {1, 1.5}}}, .amplitudes = {3}}, .hidden = {6, 5}},
      {}};
  heir.parameters = noise({heir.architecture.parameter_count()}, 2);
  ASSERT_TRUE(network::can_inherit(heir.architecture, donor.architecture));
  network::inherit(heir.architecture, heir.parameters, donor);

  const auto device = compute::Device::cpu(1);
  const Tensor points = noise({expr::axis_count, 10}, 3);
  const std::array value{Symbol::field(0)};
  EXPECT_LT(mismatch(network::evaluate(device, heir, value, points),
                     network::evaluate(device, donor, value, points)),
            1e-13);
}

TEST(Projection, ReproducesAPolynomialOnEveryPatch) {
  network::Model model{{.chart = {.box = {{{-1, 3}, {0, 0}, {0, 0}, {0, 2}}}, .amplitudes = {2}},
                        .hidden = {3},
                        .cuts = {{{0, 0.5}, {}, {}, {1.5}}},
                        .degrees = network::degrees_within({3, 0, 0, 2})},
                       {}};
  model.parameters = noise({model.architecture.parameter_count()}, 1);
  const auto cubic = [](const Tensor& at) {
    return at[0].pow(3).mul(at[expr::T].square()).sub(at[0]).unsqueeze(0);
  };
  network::project(model.architecture, model.parameters, cubic);

  const auto device = compute::Device::cpu(2);
  const Tensor points = loss::draw_points(device, {model.architecture.chart.box, 200, 1}, 0)
                            .narrow(0, 0, expr::axis_count);
  EXPECT_LT(mismatch(network::evaluate(device, model, std::array{Symbol::field(0)}, points),
                     cubic(points)),
            1e-13);
}

}  // namespace
}  // namespace tppinn::test
