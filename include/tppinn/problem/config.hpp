// A config file, read and checked.
#pragma once

#include "tppinn/problem/plan.hpp"
#include "tppinn/problem/problem.hpp"

namespace tppinn::problem {

/// Problems that differ only in some constants, the *parameters*. One model solves them all.
struct Family {
  Problem problem;  ///< whose unknowns are the parameters
  /// Those by which the model is judged. The first is a typical one.
  std::vector<Problem> members;
};

/// Such as "G = 0.5, v = 1".
std::string describe_member(const Family& family, const std::vector<double>& values);

struct Config {
  std::string title;
  Problem problem;  ///< of a family, its first member
  std::optional<Family> family;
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
