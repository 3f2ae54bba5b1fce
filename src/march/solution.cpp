#include "march/solution_writer.hpp"
#include "tppinn/march/budget.hpp"

namespace tppinn::march {
namespace {

// Points evaluated at once, unless a single time has more.
constexpr Index batch_points = Index{1} << 18;

SquaredErrors write_stage(const Setting& setting, const problem::Grid& grid,
                          const FinishedStage& stage, comm::Range times, SolutionWriter& writer) {
  const Index batch =
      compute::ceil_div(batch_points, requests_for(setting, grid, {0, 1}).back().grid.size());
  SquaredErrors errors;
  for (Index first = times.first; first < times.end(); first += batch) {
    const auto requests = requests_for(setting, grid, {first, std::min(batch, times.end() - first)});
    std::vector<Tensor> answers;
    answers.reserve(requests.size());
    for (const reference::Request& request : requests)
      answers.push_back(sample_model(setting, stage.model, request));
    errors += writer.append(requests, answers, stage.record.unknowns.values);
  }
  return errors;
}

}  // namespace

void assemble(const Setting& setting, const Yardstick& yardstick, const FolderPaths& paths,
              Summary& summary) {
  const Index finished = paths.finished_stages();
  if (finished == 0) return;
  const problem::Grid& grid = yardstick.grid();
  const StageRecord last = paths.read_stage(finished).record;
  summary.estimate =
      estimate_error(last.experience, last.attempt.time.upper - setting.domain().time().lower);
  summary.unknowns = findings(setting.problem(), last.unknowns, grid);

  SolutionWriter writer(setting, yardstick, paths.solution(),
                        times_within(grid.axes[expr::T], last.attempt.time, true).end());
  for (Index number = 1; number <= finished; ++number) {
    const FinishedStage stage = paths.read_stage(number);
    const comm::Range times =
        times_within(grid.axes[expr::T], stage.record.attempt.time, number == finished);
    summary.stages.emplace_back(stage.record,
                                write_stage(setting, grid, stage, times, writer).relative());
  }
  writer.finish(summary);
}

}  // namespace tppinn::march
