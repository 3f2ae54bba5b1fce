#include "tppinn/march/run.hpp"

#include <fmt/ranges.h>

#include "march/solution_writer.hpp"
#include "march/verdict.hpp"
#include "tppinn/march/grids.hpp"
#include "tppinn/march/marcher.hpp"
#include "tppinn/march/memory.hpp"
#include "tppinn/stage/ansatz.hpp"
#include "tppinn/store/recovery.hpp"

namespace tppinn::march {
namespace {

/// What both kinds of run do around their work.
class Run {
 public:
  Run(const stage::RunContext& context, const Job& job, bool solves_reference)
      : context_(context), job_(job), store_(job.paths, context.config) {
    summary.devices = context.ranks().gather(context.device().name());
    store::Recovery recovery;
    context.ranks().on_root([&] {
      lock_.emplace(job.paths);
      recovery = store::recover(context.config, job.paths, job.fresh, store_, solves_reference);
    });
    context.ranks().together([&] { checkpoint = store_.load(); });
    if (!lock_) return;
    checkpoint.seconds = std::max(checkpoint.seconds, recovery.seconds);
    writes_config_ = !recovery.has_users_config;
    notes_ = recovery.notes;
    notes_.insert(notes_.begin(), fmt::format("{}: {} x {}", context.config.title,
                                              context.ranks().size(), context.device().name()));
    for (const problem::GroundState& state : context.problem().ground_states) {
      notes_.push_back(fmt::format("{}: chemical potential {:.8g}, energy {:.8g}", state.name(),
                                   fmt::join(state.chemical_potentials, " and "), state.energy));
    }
    if (const int idle = context.placement.idle_cores; idle > 0) {
      notes_.push_back(fmt::format(
          "{} core(s) of this node are idle: start more ranks, or give mpirun --bind-to none",
          idle));
    }
  }

  [[nodiscard]] const store::Store& store() const { return store_; }

  /// Does the work, and turns the ways in which it can end into a status.
  void attempt(const std::function<void()>& work) {
    try {
      context_.ranks().on_root([&] {
        for (const std::string& note : notes_) job_.observer->note(note);
        // In this order, the same command finds a config that it knows after a kill at any moment.
        if (writes_config_) io::write_atomically(job_.paths.config(), context_.config.resolved);
        store_.save(checkpoint);
        write_summary(context_, summary, job_.paths.summary());
      });
      work();
      summary.status = Status::Done;
    } catch (const Interrupted&) {
      summary.status = Status::Interrupted;
      summary.message = fmt::format("stopped by {}; the same command resumes",
                                    std::ranges::max(context_.ranks().gather(job_.stop_request())));
    } catch (const SharedFault& fault) {
      summary.status = Status::Failed;
      summary.message = fault.what();
    } catch (const InputError& error) {
      if (lock_) {
        mark_failed(job_.paths.summary(), error.what());
        lock_->undo();
      }
      throw;
    }
  }

  /// Has the root write the results, and then the summary, whatever became of the results.
  Summary close(const std::function<void()>& write_results) {
    const auto write_summary_file = [&] {
      summary.wall_seconds = checkpoint.seconds + job_.seconds();
      write_summary(context_, summary, job_.paths.summary());
    };
    for (const auto& write : {write_results, std::function<void()>(write_summary_file)}) {
      try {
        context_.ranks().on_root(write);
      } catch (const SharedFault& fault) {
        if (summary.status != Status::Failed) summary.message = fault.what();
        summary.status = Status::Failed;
      }
    }
    summary.status = static_cast<Status>(context_.ranks().agree(static_cast<int>(summary.status)));
    return summary;
  }

  store::Checkpoint checkpoint;
  Summary summary;

 private:
  const stage::RunContext& context_;
  const Job& job_;
  store::Store store_;
  std::optional<store::FolderLock> lock_;
  std::vector<std::string> notes_;
  bool writes_config_ = false;
};

}  // namespace

Summary train(stage::RunContext& context, const Job& job) {
  check_memory(context);
  ReferenceSolution reference(context);
  Run run(context, job, reference.kind() == "spectral");
  std::optional<Marcher> marcher;
  run.attempt([&] {
    reference.complete(context, job);
    if (context.ranks().is_root()) {
      job.observer->note(fmt::format("reference: {}{}{}", reference.kind(),
                                     reference.remark().empty() ? "" : "; ", reference.remark()));
      const stage::Ansatz ansatz = stage::choose_ansatz(context, 1);
      job.observer->note(fmt::format(
          "ansatz: {}, since {}",
          ansatz.kind == problem::AnsatzKind::Mlp ? "neural networks" : "Chebyshev patches",
          ansatz.reason));
      if (const auto& progress = run.checkpoint.progress) {
        job.observer->note(fmt::format("resuming at t = {:g}, step {} of stage {}",
                                       progress->attempt.time.lower, progress->stage_steps,
                                       progress->attempt.stage));
      }
    }
    marcher.emplace(context, reference, run.store(), job, run.checkpoint).run();
  });
  const stage::Progress reached =
      marcher ? marcher->progress() : run.checkpoint.progress.value_or(stage::Progress());
  run.summary.stage = reached.attempt.stage;
  run.summary.step = reached.stage_steps;
  return run.close([&] {
    run.summary.reference_kind = reference.kind();
    run.summary.reference_remark = reference.remark();
    run.summary.reference_error = reference.error();
    assemble(context, reference, job.paths, run.summary);
    judge_accuracy(context, run.summary);
  });
}

Summary solve_reference(stage::RunContext& context, const Job& job) {
  const problem::Problem& problem = context.problem();
  if (context.config.family)
    throw InputError("the spectral solver takes one problem, and the config has [parameters]");
  const auto or_bad_input = [&](const auto& work) {
    try {
      work();
    } catch (const reference::NotApplicable& why) {
      throw InputError(fmt::format("{}: the spectral solver does not apply: {}",
                                   problem.reference.origin, why.what()));
    }
  };
  or_bad_input([&] { reference::check_spectral(problem); });
  // The answer is measured against the config's own reference, where that is exact or a file.
  const ReferenceSolution reference(context);

  Run run(context, job, true);
  if (run.checkpoint.progress) {
    throw InputError(fmt::format("{} holds a training run; use --output to choose another folder",
                                 job.paths.root.string()));
  }
  context.config.training.tolerance = problem.reference.tolerance;  // for the integrals
  const Index times = reference.grid().shape()[0];
  const auto requests = requests_for(context, reference.grid(), {0, times});
  reference::SpectralSolution solution;
  run.attempt([&] {
    or_bad_input([&] {
      solution = solve_and_keep(context, requests, job, reference::SpectralOptions().max_work);
      run.summary.estimate = run.summary.reference_error = solution.error;
      run.summary.reference_remark = solution.description();
    });
  });
  return run.close([&] {
    Summary& summary = run.summary;
    summary.reference_kind = "spectral";
    if (summary.status != Status::Done) return;
    SolutionFile file(job.paths.solution());
    SolutionWriter writer(context, reference, file, times);
    const Index batch = compute::ceil_div(batch_points, reference.grid().size() / times);
    for (Index first = 0; first < times; first += batch) {
      const comm::Range some{first, std::min(batch, times - first)};
      writer.append(solution.frames(0, some));
      if (requests.size() == 1) continue;
      const reference::Request fine = requests_for(context, reference.grid(), some).back();
      writer.integrate(some, {}, fourier_sampler(context, fine, solution.frames(1, some)));
    }
    writer.finish(summary);
    file.close();
    if (summary.estimate <= reference::rough_data_allowance * problem.reference.tolerance) return;
    summary.status = Status::Inaccurate;
    summary.message = fmt::format("refinement ended short of reference.tolerance, {:.2e}",
                                  problem.reference.tolerance);
  });
}

}  // namespace tppinn::march
