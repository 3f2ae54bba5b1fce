// Whole runs, where a test must choose the moment of a stop or the size of the memory.
#include "tppinn/march/run.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <numbers>

#include "support/fixtures.hpp"
#include "tppinn/march/memory.hpp"

namespace tppinn::test {
namespace {

class WholeRun : public testing::Test {
 protected:
  WholeRun() { create_directories(scratch_); }
  ~WholeRun() override { remove_all(scratch_); }

  [[nodiscard]] march::Job job_in(const std::string& name) const {
    return {.paths = {scratch_ / name}};
  }

  io::Path scratch_ = io::Path(testing::TempDir()) / ("tppinn-run-" + std::to_string(getpid()));
};

/// Asks for a stop at the nth poll after each step.
struct StopInsideSteps : march::Observer {
  explicit StopInsideSteps(int nth) : poll(nth) {}
  void step(const stage::Attempt& /*attempt*/, const store::HistoryRow& /*row*/,
            double /*done*/) override {
    polls_left = poll;
  }
  std::string request() { return --polls_left == 0 ? "a test" : ""; }

  int poll;
  int polls_left = 0;
};

TEST_F(WholeRun, AStopInsideEachStepChangesNothing) {
  std::string data = "x,t,u\n";
  for (int n = 0; n < 100; ++n) {
    const double x = std::fmod(0.618 * n, 1);
    const double t = n / 100.0;
    data += fmt::format("{},{},{}\n", x, t, std::exp(-t) * std::sin(std::numbers::pi * x));
  }
  io::write_atomically(scratch_ / "data.csv", data);
  const std::string config = R"(
    domain = { x = [0, 1], t = [0, 1] }
    pde = { fields = { u = "real" }, equations = ["u_t = k*u_xx"] }
    unknowns.k = 0.3
    observations.file = "data.csv"
    output.points = { x = 5, t = 5 })";
  stage::RunContext context(problem::parse_config(config, scratch_ / "inverse.toml"), alone());
  const march::Summary whole = march::train(context, job_in("whole"));
  for (const int poll : {2, 3, 4}) {
    const auto stopper = std::make_shared<StopInsideSteps>(poll);
    march::Job job = job_in(std::to_string(poll));
    job.observer = stopper;
    job.stop_request = [&] { return stopper->request(); };
    int stops = 0;
    while (march::train(context, job).status == march::Status::Interrupted) ++stops;
    EXPECT_GT(stops, 1);
    EXPECT_EQ(to_text(job.paths.read_stage(1).record), to_text(whole.stages.front().first));
  }
}

TEST_F(WholeRun, RefinementBeyondTheMemoryFailsAndResumesWithMore) {
  stage::RunContext context(shipped("classic/burgers", {"training.tolerance=1e-3"}), alone());
  const Index plenty = context.placement.memory;
  context.placement.memory =
      std::llround(1.01 * stage::footprint(context, march::sample_attempts(context).front()).bytes);
  const march::Summary failed = march::train(context, job_in("out"));
  EXPECT_EQ(failed.status, march::Status::Failed);
  EXPECT_THAT(failed.message, testing::HasSubstr("refined beyond the memory"));

  context.placement.memory = plenty;
  EXPECT_EQ(march::train(context, job_in("out")).status, march::Status::Done);
}

}  // namespace
}  // namespace tppinn::test
