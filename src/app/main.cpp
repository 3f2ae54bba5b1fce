#include <fmt/format.h>
#include <malloc.h>

#include <cstdio>
#include <cstdlib>

#include "app/device_choice.hpp"
#include "app/display.hpp"
#include "app/eval.hpp"
#include "app/options.hpp"
#include "app/reports.hpp"
#include "app/signals.hpp"
#include "tppinn/march/run.hpp"

namespace tppinn::app {
namespace {

enum ExitStatus : std::uint8_t { Done = 0, Failed = 1, BadInput = 2, Inaccurate = 3, Stopped = 75 };

ExitStatus exit_status(march::Status status) {
  switch (status) {
    case march::Status::Done: return Done;
    case march::Status::Inaccurate: return Inaccurate;
    case march::Status::Interrupted: return Stopped;
    default: return Failed;
  }
}

stage::RunContext read_context(const Options& options, const comm::Communicator& ranks) {
  problem::Config config;
  ranks.together([&] { config = problem::read_config(options.config, options.overrides); });
  comm::DeviceRequest request = options.device;
  request.allow_tf32 = config.training.allow_tf32;
  if (!options.chooses_device()) return {std::move(config), comm::place(ranks, request)};

  request.kind = "cpu";
  stage::RunContext context(std::move(config), comm::place(ranks, request));
  if (const auto choice = choose_device(context, request); choice && ranks.is_root()) {
    // What `check` prints is a config, and what `bench` prints may be JSON.
    fmt::print(options.command == Options::Command::Bench ? stderr : stdout, "{}{}\n",
               options.command == Options::Command::Check ? "# " : "", *choice);
  }
  return context;
}

ExitStatus run_job(stage::RunContext& context, const Options& options, march::Job job) {
  const auto display = std::make_shared<Display>();
  const bool is_root = context.ranks().is_root();
  job.paths = {options.output};
  job.fresh = options.fresh;
  job.observer = display;
  const auto summary = options.command == Options::Command::Reference
                           ? march::solve_reference(context, job)
                           : march::train(context, job);
  if (is_root) display->close(summary, options.output);
  return exit_status(summary.status);
}

ExitStatus run(const Options& options, const comm::Communicator& ranks, march::Job job) {
  if (!options.has_folder()) release_signals();
  if (options.prints_folder) {
    if (ranks.is_root()) fmt::print("{}\n", options.output.string());
    return Done;
  }
  if (options.command == Options::Command::Eval) {
    const comm::Placement placement = comm::place(ranks, options.device);
    ranks.on_root([&] { eval(options, placement.device); });
    return Done;
  }
  job.stop_request = stop_requests(options.max_seconds);
  stage::RunContext context = read_context(options, ranks);
  if (options.has_folder()) return run_job(context, options, std::move(job));
  (options.command == Options::Command::Check ? check : bench)(context, options);
  return Done;
}

int run_and_report(int argc, char** argv) {
  const march::Job job{};
  // Before MPI starts, which can take seconds, so that an early signal does not kill the rank.
  catch_signals();
  const comm::Runtime runtime;
  const auto ranks = comm::Communicator::world();
  const auto complain = [&](const std::exception& error, int status) {
    if (ranks.is_root()) fmt::print(stderr, "tppinn-mpi: {}\n", printable(error.what()));
    return status;
  };

  std::optional<Options> options;
  try {
    options = parse_options(argc, argv, ranks.is_root());
    return options ? run(*options, ranks, job) : Done;
  } catch (const InputError& error) {
    return complain(error, BadInput);
  } catch (const SharedFault& error) {
    return complain(error, Failed);
  } catch (const std::exception& error) {
    // The other ranks know nothing of this, and may be waiting for this one.
    const auto* torch_error = dynamic_cast<const c10::Error*>(&error);
    const std::string message =
        fmt::format("rank {}: {}", ranks.rank(),
                    torch_error != nullptr ? torch_error->what_without_backtrace() : error.what());
    fmt::print(stderr, "tppinn-mpi: {}\n", printable(message));
    if (options && options->has_folder())
      march::mark_failed(store::FolderPaths{options->output}.summary(), message);
    if (ranks.size() > 1) comm::Runtime::abort(Failed);
    return Failed;
  }
}

}  // namespace
}  // namespace tppinn::app

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only from a failed print
  // Tensors of the same few sizes come and go at every step. Were they given back to the system
  // each time, its page faults would take a fifth of a short run.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
  const int status = tppinn::app::run_and_report(argc, argv);
  // LibTorch's destructors would take a tenth of a short run, only to free memory.
  const bool has_printed = std::fflush(nullptr) == 0;
  std::_Exit(status == 0 && !has_printed ? 1 : status);
}
