// The command line.
#pragma once

#include <filesystem>
#include <map>

#include "tppinn/comm/placement.hpp"

namespace tppinn::app {

struct Options {
  enum class Command : std::uint8_t { Train, Check, Reference, Eval, Bench };
  Command command = Command::Train;
  std::filesystem::path config;
  std::vector<std::string> overrides;
  std::filesystem::path output;
  comm::DeviceRequest device;
  std::optional<double> max_seconds;
  bool fresh = false;

  std::filesystem::path points;  ///< of `eval`, whose run is `output`
  std::vector<std::string> expressions;
  std::map<std::string, std::string> columns;  ///< our names for those of `points`
  int planned_ranks = 0;                       ///< of `check`
  bool prints_folder = false;
  compute::Index bench_steps = 0;
  bool bench_json = false;

  [[nodiscard]] bool has_folder() const {
    return command == Command::Train || command == Command::Reference;
  }
  /// NCCL needs GPUs, and the spectral solver alone makes no attempt to judge by.
  [[nodiscard]] bool chooses_device() const {
    return device.kind == "auto" && device.reduction != "nccl" && command != Command::Reference;
  }
};

/// Nothing after `--help` or `--version`, which only a rank that `speaks` prints. Mistakes are
/// `InputError`s.
std::optional<Options> parse_options(int argc, char** argv, bool speaks);

}  // namespace tppinn::app
