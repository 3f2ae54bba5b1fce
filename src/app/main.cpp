#include <fmt/format.h>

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

march::Setting read_setting(const Options& options, const comm::Communicator& ranks) {
  problem::Config config;
  ranks.together([&] { config = problem::read_config(options.config, options.overrides); });
  comm::DeviceRequest request = options.device;
  request.allow_tf32 = config.training.allow_tf32;
  return {std::move(config), comm::place(ranks, request)};
}

ExitStatus run_job(march::Setting& setting, const Options& options, march::Job job) {
  const auto display = std::make_shared<Display>();
  const bool is_root = setting.ranks().is_root();
  job.paths = {options.output};
  job.fresh = options.fresh;
  job.audience = display;
  const auto summary = options.command == Options::Command::Reference
                           ? march::solve_reference(setting, job)
                           : march::train(setting, job);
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
  march::Setting setting = read_setting(options, ranks);
  if (options.has_folder()) return run_job(setting, options, std::move(job));
  (options.command == Options::Command::Check ? check : bench)(setting, options);
  return Done;
}

}  // namespace
}  // namespace tppinn::app

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only from a failed print
  using namespace tppinn;
  const march::Job job{};
  // Before MPI starts, which can take seconds, so that an early signal does not kill the rank.
  app::catch_signals();
  const comm::Runtime runtime;
  const auto ranks = comm::Communicator::world();
  const auto complain = [&](const std::exception& error, int status) {
    if (ranks.is_root()) fmt::print(stderr, "tppinn-mpi: {}\n", app::printable(error.what()));
    return status;
  };

  std::optional<app::Options> options;
  try {
    options = app::parse_options(argc, argv, ranks.is_root());
    return options ? app::run(*options, ranks, job) : app::Done;
  } catch (const InputError& error) {
    return complain(error, app::BadInput);
  } catch (const SharedFault& error) {
    return complain(error, app::Failed);
  } catch (const std::exception& error) {
    // The other ranks know nothing of this, and may be waiting for this one.
    const auto* torch_error = dynamic_cast<const c10::Error*>(&error);
    const std::string message =
        fmt::format("rank {}: {}", ranks.rank(),
                    torch_error != nullptr ? torch_error->what_without_backtrace() : error.what());
    fmt::print(stderr, "tppinn-mpi: {}\n", app::printable(message));
    if (options && options->has_folder())
      march::mark_failed(march::FolderPaths{options->output}.summary(), message);
    if (ranks.size() > 1) comm::Runtime::abort(app::Failed);
    return app::Failed;
  }
}
