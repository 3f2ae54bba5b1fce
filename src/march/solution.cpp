#include "march/solution_writer.hpp"
#include "tppinn/adapt/ledger.hpp"
#include "tppinn/march/grids.hpp"

namespace tppinn::march {
namespace {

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

/// Fills in the summary's stages, errors and invariants.
void write_stages(const stage::RunContext& context, const ReferenceSolution& reference,
                  const store::FolderPaths& paths, SolutionFile& file, const std::string& group,
                  Summary& summary) {
  const Index finished = paths.finished_stages();
  const problem::Grid& grid = reference.grid();
  const Interval last = paths.read_stage(finished).record.attempt.time;
  SolutionWriter writer(context, reference, file,
                        times_within(grid.axes[expr::T], last, true).end(), group);
  for (Index number = 1; number <= finished; ++number) {
    const store::FinishedStage stage = paths.read_stage(number);
    const comm::Range times =
        times_within(grid.axes[expr::T], stage.record.attempt.time, number == finished);
    summary.stages.emplace_back(stage.record,
                                write_stage(context, grid, stage, times, writer).relative());
  }
  writer.finish(summary);
}

/// The reference's own observables, from the exact solution or from a spectral solve.
void write_reference_integrals(const stage::RunContext& context, const ReferenceSolution& reference,
                               SolutionFile& file, const std::string& group) {
  const problem::Problem& problem = context.problem();
  if (problem.observables.empty() || reference.kind() == "none") return;
  const Index times = reference.grid().shape()[0];
  const auto requests = requests_for(context, reference.grid(), {0, times});
  GridSampler fields = [&](const reference::Request& request) {
    return reference::sample_exact(problem, request);
  };
  try {
    if (reference.kind() == "spectral") {
      fields = fourier_sampler(
          context, requests.back(),
          reference::solve_spectral(problem, requests, context.ranks()).answers.back());
    }
  } catch (const reference::NotApplicable&) {
    return;
  }
  SolutionWriter writer(context, reference, file, times, group + "reference/");
  writer.integrate({0, times}, {}, fields);
  Summary unused;
  writer.finish(unused);
}

/// Each on the run's own grid, beside a reference that this rank solves alone.
void write_members(const stage::RunContext& context, const problem::Family& family,
                   const problem::Grid& grid, const store::FolderPaths& paths, SolutionFile& file,
                   Summary& summary) {
  for (const problem::Problem& problem : family.members) {
    stage::RunContext member = context.member(problem);
    member.placement.ranks = comm::Communicator::self();
    for (const expr::Axis axis : problem.domain.axes())
      member.config.output.points[axis] = std::ssize(grid.axes[axis]);
    ReferenceSolution reference(member);
    reference.complete(member, {});

    const std::string group = store::member_group(summary.members.size());
    Summary& own = summary.members.emplace_back();
    write_stages(member, reference, paths, file, group, own);
    write_reference_integrals(member, reference, file, group);
    for (std::size_t n = 0; n < problem.parameters.size(); ++n) {
      file.rest.arrays[group + "parameters/" + family.problem.unknowns[n].name] =
          compute::to_tensor(std::span(&problem.parameters[n], 1));
    }
    // With no reference for one of them, only the estimate can judge the family.
    if (!own.errors || !summary.errors) {
      summary.field_errors.clear();
      continue;
    }
    summary.errors = {std::max(summary.errors->l2, own.errors->l2),
                      std::max(summary.errors->l2_modulus, own.errors->l2_modulus)};
    summary.reference_error = std::max(summary.reference_error, reference.error());
    std::ranges::transform(summary.field_errors, own.field_errors, summary.field_errors.begin(),
                           std::ranges::max);
  }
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

  SolutionFile file(paths.solution());
  write_stages(context, reference, paths, file, "", summary);
  // A job that has been told to stop has no time for their references.
  if (const auto& family = context.config.family; family && summary.status == Status::Done)
    write_members(context, *family, grid, paths, file, summary);
  file.close();
}

}  // namespace tppinn::march
