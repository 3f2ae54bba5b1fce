#include "march/solution_writer.hpp"
#include "tppinn/adapt/ledger.hpp"
#include "tppinn/march/grids.hpp"

namespace tppinn::march {
namespace {

// Points evaluated at once, unless a single time has more.
constexpr Index batch_points = Index{1} << 18;

SquaredErrors write_stage(const stage::RunContext& context, const problem::Grid& grid,
                          const store::FinishedStage& stage, comm::Range times,
                          SolutionWriter& writer) {
  const Index batch = compute::ceil_div(batch_points, grid.size() / grid.shape()[0]);
  SquaredErrors errors;
  for (Index first = times.first; first < times.end(); first += batch) {
    const comm::Range some{first, std::min(batch, times.end() - first)};
    errors += writer.append(
        sample_model(context, stage.model, {at_times(grid, some), context.problem().values()}));
  }
  writer.integrate(
      times, stage.model.architecture.cuts,
      [&](const reference::Request& request) {
        return sample_model(context, stage.model, request);
      },
      stage.record.unknowns.values);
  return errors;
}

}  // namespace

void assemble(const stage::RunContext& context, const ReferenceSolution& reference,
              const store::FolderPaths& paths, Summary& summary) {
  const Index finished = paths.finished_stages();
  if (finished == 0) return;
  const problem::Grid& grid = reference.grid();
  const stage::StageRecord last = paths.read_stage(finished).record;
  const adapt::Estimate estimate = adapt::estimate_error(context, last.experience);
  summary.field_estimates = estimate.fields;
  summary.estimate = std::ranges::max(estimate.fields);
  if (context.problem().is_inverse()) {
    summary.misfit = last.unknowns.misfit;
    summary.systematic_misfit = last.unknowns.systematic;
  }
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
