// A config file, read and checked.
#pragma once

#include "tppinn/problem/plan.hpp"
#include "tppinn/problem/problem.hpp"

namespace tppinn::problem {

struct Config {
  std::string title;
  Problem problem;
  TrainingPlan training;
  OutputPlan output;
  /// The config as one TOML text, with its defaults filled in and its paths made absolute.
  std::string resolved;
  /// The same as JSON.
  std::string resolved_json;
};

/// Each override is `dotted.key=value`. Any fault is an `InputError` that names file and line.
Config read_config(const std::filesystem::path& path,
                   const std::vector<std::string>& overrides = {});

/// The same from text. `path` names it in messages, and anchors the paths in it.
Config parse_config(const std::string& text, const std::filesystem::path& path,
                    const std::vector<std::string>& overrides = {});

/// The constants that the overrides set, by name, each with its last value as text.
std::map<std::string, std::string> overridden_constants(const std::vector<std::string>& overrides);

/// Seconds, from such as "90s", "45m", "2h", "11:30:00" or "2-00:00:00"; nothing if it is not one.
std::optional<double> parse_duration(const std::string& text);

}  // namespace tppinn::problem
