// Batched patches against finite differences, against their residuals taken point by point, and
// against one rank.
#include "support/fixtures.hpp"
#include "tppinn/chebyshev/gauss_newton.hpp"
#include "tppinn/network/evaluate.hpp"
#include "tppinn/network/polynomials.hpp"
#include "tppinn/stage/slab.hpp"

namespace tppinn::test {
namespace {

constexpr const char* ring =
    R"toml(domain = { x = [-3, 4], t = [0, 0.3] }
       pde = { fields = { u = "real" }, equations = ["u_t + u*u_x + u_xxx/10 = 0"] }
       initial.u = "sech(x)^2"
       boundary.x.periodic = true
       network = { patches = 5, degree = 6 })toml";
constexpr const char* line =
    R"toml(domain = { x = [-3, 4], t = [0, 0.3] }
       pde = { fields = { psi = "complex" }, equations = ["i*psi_t + psi_xx/2 = abs(psi)^2*psi"] }
       initial.psi = "exp(-x^2 + i*x)"
       boundary.x = { lower = "psi = 0", upper = "psi_x = psi" }
       network = { patches = 7, degree = 5 })toml";

// Between them: walls of each kind, a seam, a lone patch along an axis, varying coefficients, mixed
// derivatives, a field with no time derivative, second order in time, and three dimensions.
const std::array problems{ring, line,
                          R"toml(domain = { x = [-3, 4], y = [0, 2], t = [0, 0.3] }
       pde = { fields = { psi = "complex" }, equations = ["i*psi_t + laplacian(psi)/2 = (x^2/9 + abs(psi)^2)*psi"] }
       initial.psi = "exp(-x^2 + i*pi*y)"
       boundary = { x = { lower = "psi = 0", upper = "psi_x = y*psi" }, y.periodic = true }
       network = { patches = { x = 5, y = 4 }, degree = 5 })toml",
                          R"toml(domain = { r = [1, 2], z = [0, 1], t = [0, 0.2] }
       pde = { fields = { u = "real", w = "real" }, equations = ["u_tt = diff(r*u_r, r)/r + u_zz + u_rz/3 - w*u", "w = sin(u)"] }
       initial = { u = "r*sin(2*pi*z)", u_t = 1 }
       boundary = { r = { lower = "u = t", upper = "u_r = u^2" }, z.periodic = true }
       network = { patches = { r = 3, z = 1 }, degree = { r = 6, z = 4, t = 5 } })toml",
                          R"toml(domain = { x = [0, 1], y = [0, 2], z = [0, 3], t = [0, 0.1] }
       pde = { fields = { u = "real" }, equations = ["u_t + u*u_z = laplacian(u)/10"] }
       initial.u = "x*cos(pi*y) + z"
       boundary = { x = { lower = "u = z", upper = "u_x = 0" }, y.periodic = true, z = { lower = "u = 0", upper = "u = 1" } }
       network = { patches = { x = 2, y = 3, z = 3 }, degree = 4 })toml"};

/// A problem's first slab on uneven patches, at random coefficients.
struct RandomSlab {
  RandomSlab(const char* config, comm::Placement placement)
      : context(written(config, {"training.stages=1", "reference.kind=none"}),
                std::move(placement)),
        handoff(stage::survey(context, none, 0)),
        architecture(uneven()),
        slab(context, architecture, handoff, 0, none),
        problem(slab.problem()) {}

  [[nodiscard]] network::Architecture uneven() const {
    stage::Attempt attempt = adapt::plan_attempt(context, {}, 1, 0);
    attempt.cuts[expr::X].front() += 0.1;
    attempt.cuts[expr::T].clear();
    return stage::batched_architecture(context, attempt, handoff);
  }

  /// This rank's rows of one vector over all patches.
  [[nodiscard]] Tensor random(std::uint64_t key) const {
    const chebyshev::Mesh& mesh = slab.mesh();
    const Tensor all = noise({mesh.partition.count(), mesh.width()}, key).mul(0.05);
    all.slice(1, mesh.size()).zero_();
    return all.narrow(0, mesh.mine.first, mesh.mine.count).contiguous();
  }

  std::optional<network::Model> none;
  stage::RunContext context;
  stage::Handoff handoff;
  network::Architecture architecture;
  stage::Slab slab;
  chebyshev::LeastSquares problem;
};

class BatchedPatches : public testing::TestWithParam<const char*> {
 protected:
  RandomSlab first{GetParam(), alone(compute::Device::cpu(2))};
  Tensor at = first.random(1);
  Tensor direction = first.random(2);
};

TEST_P(BatchedPatches, HaveTheGradientOfTheirLoss) {
  const auto loss_at = [&](double step) {
    return first.problem.linearize(at.add(direction, step)).loss();
  };
  const auto slope = first.problem.linearize(at).projection.mul(direction).sum().item<double>();
  EXPECT_NEAR((loss_at(1e-5) - loss_at(-1e-5)) / 2e-5 / (2 * slope), 1, 1e-7);
}

TEST_P(BatchedPatches, HaveTheEquationsResidualsAtTheirPoints) {
  const chebyshev::Mesh& mesh = first.slab.mesh();
  const network::Model model{first.architecture,
                             noise({first.architecture.parameter_count()}, 0).zero_()};
  first.slab.store(at, model.parameters);
  const chebyshev::Quadrature rule = mesh.rule({});
  const auto& equations = first.context.problem().equations;
  const stage::ResidualScaling scaling(first.context, first.handoff, first.architecture);
  double expected = 0;
  for (Index patch = 0; patch < mesh.partition.count(); ++patch) {
    for (std::size_t n = 0; n < equations.size(); ++n) {
      const Tensor values =
          network::evaluate(mesh.device(), model, equations[n], mesh.place(rule.points(), {patch}));
      expected += values.div(scaling.equation(n, patch))
                      .square()
                      .mv(rule.weights().flatten())
                      .sum()
                      .item<double>() *
                  mesh.partition.share_of_space(patch);
    }
  }
  EXPECT_NEAR(first.problem.linearize(at).terms.front() / expected, 1, 1e-11);
}

// Along v, J'r changes by J'J v and by the curvature of the residuals, which is much less.
TEST_P(BatchedPatches, MultiplyByTheGaussNewtonMatrixInBothPrecisions) {
  first.problem.linearize(at);
  const Tensor image = first.problem.normal_product(direction);
  const Tensor other = first.random(3);
  EXPECT_NEAR(image.mul(other).sum().item<double>() /
                  first.problem.normal_product(other).mul(direction).sum().item<double>(),
              1, 1e-9);
  EXPECT_LT(mismatch(first.problem.normal_product(direction.to(at::kFloat)), image), 1e-5);

  const auto projection = [&](double step) {
    return first.problem.linearize(at.add(direction, step)).projection;
  };
  EXPECT_LT(mismatch(projection(1e-5).sub(projection(-1e-5)).div(2e-5), image), 0.2);
}

TEST_P(BatchedPatches, ReachAStationaryPoint) {
  const Tensor guess = first.slab.first_guess(first.none);
  const double before = first.problem.linearize(guess).projection.norm().item<double>();
  const chebyshev::Fit fit = chebyshev::GaussNewton(first.problem, [] {}).minimize(guess, 0);
  EXPECT_EQ(fit.stop, chebyshev::Fit::Stop::Converged);
  EXPECT_LT(first.problem.linearize(fit.coefficients).projection.norm().item<double>(),
            0.05 * before);
}

INSTANTIATE_TEST_SUITE_P(Problems, BatchedPatches, testing::ValuesIn(problems));

class DividedPatches : public testing::TestWithParam<const char*> {};

TEST_P(DividedPatches, GiveTheSumsOfOneRank) {
  RandomSlab one(GetParam(), alone());
  RandomSlab all(GetParam(), everyone());
  const auto expected = one.problem.linearize(one.random(1));
  const auto found = all.problem.linearize(all.random(1));
  const Tensor product = one.problem.normal_product(one.random(2).to(at::kFloat));
  const Tensor shared = all.problem.normal_product(all.random(2).to(at::kFloat));
  EXPECT_NEAR(found.loss() / expected.loss(), 1, 1e-12);
  const auto [first, count] = all.slab.mesh().mine;
  if (count == 0) return;
  EXPECT_LT(mismatch(found.projection, expected.projection.narrow(0, first, count)), 1e-12);
  EXPECT_LT(mismatch(shared, product.narrow(0, first, count)), 1e-5);
}

INSTANTIATE_TEST_SUITE_P(Problems, DividedPatches, testing::ValuesIn(problems));

TEST(DividedGrid, OfPatchesInOneDimensionIsSolvedDirectly) {
  for (const char* config : {ring, line}) {
    RandomSlab all(config, everyone());
    all.problem.linearize(all.random(1));
    const auto solver = chebyshev::Preconditioner::create(all.problem);
    EXPECT_TRUE(solver->is_direct());
    const Tensor wanted = all.random(2);
    const Tensor found = solver->apply(all.problem.normal_product(wanted));
    if (wanted.numel() == 0) continue;
    EXPECT_LT(mismatch(found, wanted), 1e-4);
  }
}

TEST(Quadrature, IsExactForProductsOfAFitsTerms) {
  const auto terms = network::degrees_in_ball({9, 9, 0, 5});
  const auto rule = chebyshev::quadrature_for(terms, {expr::X, expr::Y, expr::T});
  const Tensor power = rule.points()[expr::X].pow(18).mul(rule.points()[expr::T].pow(10));
  EXPECT_NEAR(power.dot(rule.weights().flatten()).item<double>(), 1.0 / (19 * 11), 1e-15);
}

}  // namespace
}  // namespace tppinn::test
