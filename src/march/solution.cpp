#include "march/solution_writer.hpp"
#include "tppinn/adapt/budget.hpp"

namespace tppinn::march {
namespace {

// Points evaluated at once, unless a single time has more.
constexpr Index batch_points = Index{1} << 18;

SquaredErrors write_stage(const stage::RunContext& context, const problem::Grid& grid,
                          const store::FinishedStage& stage, comm::Range times,
                          SolutionWriter& writer) {
  const Index batch =
      compute::ceil_div(batch_points, requests_for(context, grid, {0, 1}).back().grid.size());
  SquaredErrors errors;
  for (Index first = times.first; first < times.end(); first += batch) {
    const auto requests =
        requests_for(context, grid, {first, std::min(batch, times.end() - first)});
    std::vector<Tensor> answers;
    answers.reserve(requests.size());
    for (const reference::Request& request : requests)
      answers.push_back(sample_model(context, stage.model, request));
    errors += writer.append(requests, answers, stage.record.unknowns.values);
  }
  return errors;
}

}  // namespace

void assemble(const stage::RunContext& context, const ReferenceSolution& reference,
              const store::FolderPaths& paths, Summary& summary) {
  const Index finished = paths.finished_stages();
  if (finished == 0) return;
  const problem::Grid& grid = reference.grid();
  const stage::StageRecord last = paths.read_stage(finished).record;
  summary.estimate = adapt::estimate_error(last.experience,
                                           last.attempt.time.upper - context.domain().time().lower);
  summary.unknowns = inverse::findings(context.problem(), last.unknowns, grid);

  SolutionWriter writer(context, reference, paths.solution(),
                        times_within(grid.axes[expr::T], last.attempt.time, true).end());
  for (Index number = 1; number <= finished; ++number) {
    const store::FinishedStage stage = paths.read_stage(number);
    const comm::Range times =
        times_within(grid.axes[expr::T], stage.record.attempt.time, number == finished);
    summary.stages.emplace_back(stage.record,
                                write_stage(context, grid, stage, times, writer).relative());
  }
  writer.finish(summary);
}

}  // namespace tppinn::march
