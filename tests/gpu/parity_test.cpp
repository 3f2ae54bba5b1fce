// The GPU against the CPU, on as many ranks as are started. Without CUDA, it is the stand-in.
#include "comm/ring.hpp"
#include "gpu/fixture.hpp"
#include "tppinn/network/evaluate.hpp"
#include "tppinn/optimize/cholesky.hpp"

namespace tppinn::test {
namespace {

struct Case {
  std::string config;
  std::vector<std::string> overrides;
  double bound = 1e-10;
};

// Between them they launch every kernel of sampled points, with every activation, in both
// precisions.
std::vector<Case> cases() {
  return {
      {"droplet/breather", {"training.points.interior=5000"}},
      {"droplet/breather", {"training.precision=float32", "training.sampling=uniform"}, 1e-3},
      {"droplet/breather",
       {"training.method=pu-chen", "training.weight_penalty=1e-4", "training.slope_recovery=1"}},
      {"droplet/breather", {"network.patches=3", "network.degree=3"}},
      {"droplet/breather", {"network.waves=4", "training.periodicity=soft"}},
      {"inverse/ramp", {"network.patches=2", "training.stages=2"}},
      {"soliton/kdv5-two", {"network.activation=cos"}},
      {"soliton/boussinesq-one", {"network.activation=swish"}},
      {"classic/burgers", {"network.activation=sigmoid"}},
      {"classic/nls", {"network.activation=sin", "domain.y=[0, 1]", "boundary.y.periodic=true"}}};
}

class Parity : public Gpu, public testing::WithParamInterface<Case> {
 protected:
  void SetUp() override {
    Gpu::SetUp();
    if (IsSkipped()) return;
    Case chosen = GetParam();
    chosen.overrides.emplace_back("network.hidden=[13, 11]");
    bound = chosen.bound;
    cpu = std::make_unique<FirstStage>(shipped(chosen.config, chosen.overrides), alone());
    gpu = std::make_unique<FirstStage>(shipped(chosen.config, chosen.overrides), on_gpus());
  }

  double bound = 0;
  std::unique_ptr<FirstStage> cpu, gpu;
};

TEST_P(Parity, EveryKernel) {
  cpu->stage.resample(cpu->trained, 1);
  gpu->stage.resample(gpu->trained, 1);
  EXPECT_NEAR(gpu->stage.value(gpu->trained).loss / cpu->stage.value(cpu->trained).loss, 1, bound);
  EXPECT_LT(mismatch(gpu->stage.gradient(gpu->trained).gradient,
                     cpu->stage.gradient(cpu->trained).gradient),
            bound);
  if (const Tensor gram = cpu->stage.normal_equations(cpu->trained).gram.whole; gram.defined()) {
    EXPECT_LT(mismatch(gpu->stage.normal_equations(gpu->trained).gram.whole.tril(), gram.tril()),
              bound);
  }
  EXPECT_LT(mismatch(damped_step(*gpu), damped_step(*cpu)), 100 * bound);
  EXPECT_LT(mismatch(gpu->stage.second_difference(gpu->trained, gpu->trained.mul(0.1)),
                     cpu->stage.second_difference(cpu->trained, cpu->trained.mul(0.1))),
            bound);

  const auto values = [](const FirstStage& first) {
    const network::Model model = first.stage.model(first.trained);
    const Tensor points =
        loss::draw_points(compute::Device::cpu(1), {model.architecture.chart.box, 100, 1}, 0);
    return network::evaluate(first.context.device(), model, first.context.problem().residuals(),
                             points.narrow(0, 0, expr::axis_count));
  };
  EXPECT_LT(mismatch(values(*gpu), values(*cpu)), bound);
}

TEST_P(Parity, EveryOptimizer) {
  for (const auto method :
       {problem::Method::LevenbergMarquardt, problem::Method::Adam, problem::Method::Lbfgs}) {
    const auto loss_after_steps = [&](FirstStage& first) {
      const auto optimizer =
          optimize::Optimizer::create({.method = method}, first.context.placement);
      Tensor trained = first.trained;
      optimize::State state;
      for (int step = 0; step < 2; ++step) optimizer->step(first.stage, trained, state);
      return first.stage.value(trained).loss;
    };
    const double expected = loss_after_steps(*cpu);
    EXPECT_LT(expected, cpu->stage.value(cpu->trained).loss);
    EXPECT_NEAR(loss_after_steps(*gpu) / expected, 1, std::sqrt(bound));
  }
}

INSTANTIATE_TEST_SUITE_P(Gpu, Parity, testing::ValuesIn(cases()));

// The larger takes two block rows.
TEST_F(Gpu, CholeskySolvesAnIllConditionedSystemStably) {
  const comm::Placement placement = on_gpus();
  for (const Index order : {1, 33, 2100}) {
    const Tensor thin =
        noise({order, std::min<Index>(order, 150)}, 0).to(placement.device.options());
    const Tensor gram = thin.mm(thin.t());
    const Tensor damping = gram.new_full({order}, 1e-8);
    const Tensor right_side = gram.sum(1).add(damping);
    optimize::Cholesky system(placement.ranks, placement.device, std::vector<Index>(order));
    system.factor(gram.neg(), damping);
    EXPECT_TRUE(system.solve(right_side).isnan().all().item<bool>()) << "not positive definite";
    system.factor(gram.tril().add(gram.mul(std::nan("")).triu(1)), damping);
    const Tensor solution = system.solve(right_side);
    EXPECT_LT(mismatch(gram.mv(solution).addcmul(damping, solution), right_side), 1e-13) << order;
  }
}

void expect_right_collectives(const comm::Placement& placement) {
  const comm::Communicator& ranks = placement.ranks;
  const Tensor values = noise({100000}, 1).to(placement.device.options());
  const Tensor sum = values.mul(ranks.rank() + 1);
  ranks.sum(sum);
  EXPECT_LT(mismatch(sum, values.mul(ranks.size() * (ranks.size() + 1) / 2)), 1e-14);
  const Tensor last = values.mul(ranks.rank() + 1);
  ranks.broadcast(last, ranks.size() - 1);
  EXPECT_TRUE(last.equal(values.mul(ranks.size())));
  expect_a_ring_to_trade(ranks, values.options());
}

TEST_F(Gpu, SeveralRanksReduceByNcclUnlessTheyShareAGpu) {
  const int gpus = compute::Device::gpu_count();
  const auto placement = comm::place(comm::Communicator::world(), {});
  const int ranks = placement.ranks.size();
  EXPECT_EQ(placement.ranks.uses_nccl(), ranks > 1 && ranks <= gpus);
  expect_right_collectives(placement);
}

// On one rank, so that a node with one GPU runs NCCL too.
TEST_F(Gpu, NcclCanBeForced) {
  const auto placement = comm::place(comm::Communicator::self(), {.reduction = "nccl"});
  EXPECT_TRUE(placement.ranks.uses_nccl());
  expect_right_collectives(placement);
}

TEST_F(Gpu, MpiCanBeForced) {
  const auto placement = comm::place(comm::Communicator::world(), {.reduction = "mpi"});
  EXPECT_FALSE(placement.ranks.uses_nccl());
  expect_right_collectives(placement);
}

}  // namespace
}  // namespace tppinn::test
