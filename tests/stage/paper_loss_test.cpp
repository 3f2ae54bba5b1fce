// Pu and Chen's loss (2.6), term by term, against the paper's formulas in plain autograd.
#include <ATen/ops/cat.h>
#include <ATen/ops/stack.h>

#include "support/fixtures.hpp"
#include "support/oracle.hpp"
#include "tppinn/march/grids.hpp"

namespace tppinn::test {
namespace {

constexpr double alpha = 1e-3;
constexpr double beta = 0.7;

// Stand-ins for the initial and the measured values: psi = (x + 2 t) / 40 + i cos(t).
Tensor given(const Tensor& points) {
  return at::stack({points[0].add(points[expr::T], 2).div(40), points[expr::T].cos()});
}

stage::RunContext paper_context() {
  stage::RunContext context(
      shipped("droplet/breather",
              {"training.method=pu-chen", "training.stages=2", "network.hidden=[6, 5, 7]",
               "training.points={interior=90, initial=40, boundary=35}",
               "training.weight_penalty=1e-3", "training.slope_recovery=0.7",
               "initial.psi='x/40 + i'", "boundary.x.from_reference=['psi']"}),
      alone());
  const reference::Request request{
      march::trace_grid(context, march::output_grid(context, nullptr), expr::X),
      context.problem().values()};
  context.traces.push_back(
      {expr::X, request, given(compute::to_tensor(request.grid.points())).view(request.shape())});
  return context;
}

class PaperLoss : public testing::Test {
 protected:
  PaperLoss() {
    trained = stage.first_trained(std::nullopt);
    trained = trained.add(noise(trained.sizes(), 1), 0.02).requires_grad_();
  }

  [[nodiscard]] Tensor points_of(std::size_t block) const {
    const auto& points = stage.blocks().at(block).points;
    if (const auto* stored = std::get_if<loss::StoredPoints>(&points)) return stored->rows;
    return loss::draw_points(context.device(), std::get<loss::DrawnPoints>(points), 0);
  }

  /// [real and imaginary part, points].
  [[nodiscard]] Tensor psi(const Tensor& points, const expr::MultiIndex& order = {}) const {
    const Oracle oracle(architecture, trained, points,
                        trained.slice(0, architecture.parameter_count()));
    return at::stack({oracle.field(0, order), oracle.field(1, order)});
  }

  static Tensor mean_square(const Tensor& values) { return values.square().sum(0).mean(); }

  [[nodiscard]] std::vector<Tensor> expected_terms() const {
    const Tensor inside = points_of(0);
    const Tensor q = psi(inside);
    const Tensor q_t = psi(inside, along(expr::T, 1));
    const Tensor potential =
        q.square().sum(0).mul(-3).add(q.square().sum(0).sqrt(), std::pow(3, 1.5));
    const Tensor f = at::stack({q_t[1].neg(), q_t[0]})
                         .add(psi(inside, along(expr::X, 2)), 0.5)
                         .add(q.mul(potential));

    const Tensor lower = points_of(2);
    const Tensor upper = at::cat({lower.slice(0, 0, 1).add(40), lower.slice(0, 1)});
    Tensor boundary =
        mean_square(psi(lower).sub(psi(upper)))
            .add(mean_square(psi(lower, along(expr::X, 1)).sub(psi(upper, along(expr::X, 1)))));
    for (const std::size_t end : {3, 4})
      boundary = boundary.add(mean_square(psi(points_of(end)).sub(given(points_of(end)))));

    std::vector<Tensor> squares;
    for (const network::Layer& layer : architecture.layers())
      squares.push_back(layer.of(trained).slice(1, 0, -1).square().sum());
    std::vector<Tensor> means;
    for (const Tensor& slopes :
         trained.slice(0, architecture.parameter_count()).split_with_sizes({6, 5, 7}))
      means.push_back(slopes.mean());

    return {mean_square(f), mean_square(psi(points_of(1)).sub(given(points_of(1)))), boundary,
            at::stack(squares).sum().mul(alpha / 2),
            at::stack(means).exp().mean().reciprocal().mul(beta)};
  }

  stage::RunContext context = paper_context();
  stage::Stage stage{context, adapt::plan_attempt(context, {}, 1, 0), std::nullopt};
  network::Architecture architecture = stage.design().architecture;
  Tensor trained;
};

TEST_F(PaperLoss, HasEachTermAndTheGradientOfTheirSum) {
  const auto expected = expected_terms();
  const auto actual = stage.gradient(trained.detach());
  for (std::size_t n = 0; n < expected.size(); ++n) {
    const std::size_t term = n < 3 ? n : n + 1;  // the paper has no observations
    EXPECT_NEAR(actual.terms[term] / expected[n].item<double>(), 1, 1e-12)
        << stage::term_names.at(term);
  }
  EXPECT_LT(mismatch(actual.gradient, gradient_of(at::stack(expected), trained)), 1e-10);
  EXPECT_LT(mismatch(stage.normal_equations(trained.detach()).gradient, actual.gradient), 1e-10);
}

TEST_F(PaperLoss, HasThePointsAskedForAtBothEnds) {
  EXPECT_EQ(points_of(0).size(1), 90);
  EXPECT_EQ(points_of(1).size(1), 40);
  EXPECT_TRUE(points_of(3)[0].eq(-20).all().item<bool>());
  EXPECT_EQ(points_of(4)[0].eq(20).sum().item<Index>(), 35);
  EXPECT_LE(points_of(4)[expr::T].max().item<double>(), 2);
}

TEST(PaperNetwork, StartsFromXavierWeightsAndSlopesOfATenth) {
  const stage::RunContext context(shipped("paper/breather"), alone());
  const stage::Stage first(context, adapt::plan_attempt(context, {}, 1, 0), std::nullopt);
  const Tensor trained = first.first_trained(std::nullopt);
  const network::Architecture& architecture = first.design().architecture;
  const Tensor hidden = architecture.layers()[2].of(trained);
  EXPECT_NEAR(hidden.slice(1, 0, -1).var().item<double>(), 2.0 / 400, 1e-4);
  EXPECT_TRUE(hidden.select(1, -1).eq(0).all().item<bool>());
  EXPECT_EQ(trained.slice(0, architecture.parameter_count()).eq(0.1).sum().item<Index>(), 1000);

  const stage::Stage second(context, adapt::plan_attempt(context, {}, 2, 2), first.model(trained));
  const Tensor next = second.first_trained(first.model(trained));
  EXPECT_TRUE(next.equal(second.first_trained(std::nullopt))) << "each stage starts afresh";
  EXPECT_FALSE(next.equal(trained));
}

}  // namespace
}  // namespace tppinn::test
