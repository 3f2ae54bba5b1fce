#include "app/options.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "tppinn/compute/random.hpp"
#include "tppinn/march/results.hpp"

namespace tppinn::app {
namespace {

constexpr std::size_t longest_suffix = 120;

/// runs/STEM, and each overridden constant, so that the runs of a sweep never share a folder.
std::filesystem::path default_output(const Options& options) {
  std::string suffix;
  for (const auto& [name, value] : problem::overridden_constants(options.overrides))
    suffix += fmt::format("-{}={}", name, value);
  std::string safe = suffix.substr(0, longest_suffix);
  std::ranges::replace_if(
      safe,
      [](unsigned char c) { return std::isalnum(c) == 0 && std::strchr("-+=._", c) == nullptr; },
      '_');
  if (safe != suffix) {
    // What had to be changed or cut must still tell runs apart.
    std::uint64_t key = 0;
    for (const unsigned char c : suffix) key = compute::derive_key(key, c);
    safe += fmt::format("-{:08x}", key >> 32);
  }
  return std::filesystem::path("runs") / (options.config.stem().string() + safe);
}

}  // namespace

std::optional<Options> parse_options(int argc, char** argv, bool speaks) {
  Options options;
  std::string max_time;
  CLI::App app(
      "Trains time-piecewise physics-informed neural networks on many ranks and GPUs.\n"
      "The same command again resumes the run.",
      "tppinn-mpi");
  app.set_version_flag("--version", fmt::format("tppinn-mpi {}", march::version()));
  app.require_subcommand(0, 1);

  const auto add_device = [&](CLI::App& command) {
    command.add_option("--device", options.device.kind, "Where to compute [auto: the quicker]")
        ->check(CLI::IsMember({"auto", "cpu", "cuda"}));
    command
        .add_option("--threads", options.device.threads,
                    "Threads for each rank [its share of the cores]")
        ->check(CLI::Range(1, 4096));
  };
  const auto add_common = [&](CLI::App& command, const std::string& example) {
    command.add_option("config", options.config, "The problem, as TOML")->type_name("CONFIG");
    command.add_option("--set", options.overrides, "Override a key of the config; repeatable")
        ->type_name("KEY=VALUE")
        ->allow_extra_args(false);
    command.add_option("--output", options.output, "The run's folder [runs/<config's stem>]")
        ->type_name("DIR");
    add_device(command);
    command
        .add_option("--reduction", options.device.reduction, "What adds up GPUs' results [auto]")
        ->check(CLI::IsMember({"auto", "nccl", "mpi"}));
    command
        .add_option("--max-time", max_time,
                    "Stop with a checkpoint after such as 90s, 45m or 11:30:00")
        ->type_name("TIME");
    command.add_flag("--fresh", options.fresh, "Move the folder's old run aside and start again");
    command.footer("Example:\n  " + example);
  };
  const auto add_command = [&](const char* name, Options::Command command, const char* purpose,
                               const char* example) {
    CLI::App* added = app.add_subcommand(name, purpose);
    add_common(*added, example);
    return added->callback([&options, command] { options.command = command; });
  };

  add_common(app, "mpirun -n 16 tppinn-mpi config.toml --set constants.G=2");
  CLI::App* check = add_command("check", Options::Command::Check,
                                "Validate a config; print its plan, its memory and its defaults",
                                "tppinn-mpi check config.toml --ranks 16");
  check->add_flag("--folder", options.prints_folder, "Print only the folder that the run goes to");
  check
      ->add_option("--ranks", options.planned_ranks,
                   "Judge the work for this many ranks [those running]")
      ->check(CLI::PositiveNumber);
  add_command("reference", Options::Command::Reference, "Run the spectral solver alone",
              "tppinn-mpi reference config.toml --set reference.tolerance=1e-9");
  CLI::App* eval = app.add_subcommand("eval", "Print a trained run at any points, as CSV");
  eval->add_option("run", options.output, "The run's folder")->type_name("RUN")->required();
  eval->add_option("points", options.points, "A CSV or HDF5 file with a column for each coordinate")
      ->type_name("POINTS")
      ->required();
  eval->add_option("expressions", options.expressions,
                   "Of the fields and their derivatives [the fields]")
      ->type_name("EXPR");
  eval->add_option_function<std::vector<std::string>>(
          "--column",
          [&options](const std::vector<std::string>& pairs) {
            for (const std::string& pair : pairs) {
              const std::size_t split = pair.rfind('=');
              if (split == std::string::npos)
                throw CLI::ValidationError("--column", "expected such as time=t");
              options.columns[pair.substr(0, split)] = pair.substr(split + 1);
            }
          },
          "Which coordinate a column holds, by its name or number; repeatable")
      ->type_name("COLUMN=NAME")
      ->allow_extra_args(false);
  // At `--`, CLI11 leaves a subcommand unless one of its positionals is still empty. This one stays
  // so.
  eval->add_option("unreached")->group("");
  add_device(*eval);
  eval->footer("Example:\n  tppinn-mpi eval runs/quickstart points.csv psi_xx 'abs(psi)^2'");
  eval->callback([&options] {
    options.command = Options::Command::Eval;
    options.device.reduction = "mpi";  // the root works alone
    // Reading and printing the points take longer than one pass through the model does.
    if (options.device.kind == "auto") options.device.kind = "cpu";
  });
  CLI::App* bench = add_command("bench", Options::Command::Bench,
                                "Time training steps, split into compute, reduce and solve",
                                "mpirun -n 4 tppinn-mpi bench config.toml --steps 20");
  bench->add_option("--steps", options.bench_steps, "Steps to time [as many as fit in 3 s]")
      ->check(CLI::PositiveNumber);
  bench->add_flag("--json", options.bench_json, "Print JSON in place of a table");

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    if (speaks) app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw InputError(fmt::format("{}; see tppinn-mpi --help", error.what()));
  }

  if (options.command == Options::Command::Eval) return options;
  if (options.config.empty()) throw InputError("no config was given; see tppinn-mpi --help");
  if (!max_time.empty()) {
    options.max_seconds = problem::parse_duration(max_time);
    if (!options.max_seconds)
      throw InputError(
          fmt::format("--max-time must be such as 90s, 45m or 11:30:00, not '{}'", max_time));
  }
  if (options.output.empty()) options.output = default_output(options);
  return options;
}

}  // namespace tppinn::app
