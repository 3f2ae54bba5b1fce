#include "tppinn/problem/config.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>
#include <deque>
#include <regex>
#include <sstream>

#include "problem/readers.hpp"
#include "tppinn/expr/spelling.hpp"
#include "tppinn/io/files.hpp"
#include "tppinn/problem/vocabulary.hpp"

namespace tppinn::problem {
namespace {

constexpr std::size_t max_config_bytes = 4 << 20;
constexpr std::size_t max_extends = 16;
constexpr Index max_output_points = Index{1} << 27;

std::string read_text(const std::filesystem::path& path, const std::string& context) {
  std::error_code no_size;
  if (const auto size = file_size(path, no_size); !no_size && size > max_config_bytes) {
    throw InputError(
        fmt::format("{}{} is larger than a config may be, 4 MiB", context, path.string()));
  }
  try {
    return io::read_file(path);
  } catch (const std::system_error& error) {
    throw InputError(context + error.what());
  }
}

/// TOML wants quotes round a key such as a Greek letter.
std::string with_keys_quoted(std::string line) {
  const auto is_foreign = [](unsigned char c) { return c > 127; };
  const auto is_in_word = [&](unsigned char c) {
    return is_foreign(c) || std::isalnum(c) != 0 || c == '_';
  };
  for (std::size_t at = 0, end = 0; at < line.size() && line[at] != '#';
       at = std::max(end, at + 1)) {
    if (line[at] == '"' || line[at] == '\'') {
      end = std::min(line.find(line[at], at + 1), line.size()) + 1;
      continue;
    }
    const std::string_view rest = std::string_view(line).substr(at);
    const std::string_view word(rest.begin(), std::ranges::find_if_not(rest, is_in_word));
    end = at + word.size();
    if (std::ranges::none_of(word, is_foreign)) continue;
    if (const std::size_t next = line.find_first_not_of(" \t", end);
        next != std::string::npos && line[next] == '=') {
      line.insert(end, "\"").insert(at, "\"");
      end += 2;
    }
  }
  return line;
}

/// The text with plain signs in place of those that a PDF or a word processor has typeset.
std::string retyped(std::string text) {
  for (const auto& [typeset, plain] : {std::pair("\u2212", "-"),
                                       {"\u2013", "-"},
                                       {"\u00a0", " "},
                                       {"\u201c", "\""},
                                       {"\u201d", "\""}}) {
    boost::replace_all(text, typeset, plain);
  }
  return with_keys_quoted(std::move(text));
}

/// Only a line that is no TOML as it stands is retyped, so a title or a path keeps its signs.
toml::table parse_file(std::string text, const std::filesystem::path& path, int retries = 1000) {
  try {
    return toml::parse(text, path.string());
  } catch (const toml::parse_error& error) {
    std::size_t start = 0;
    for (std::size_t line = 1; line < error.source().begin.line && start < text.size(); ++line) {
      start = std::min(text.find('\n', start), text.size() - 1) + 1;
    }
    const std::string line = text.substr(start, text.find('\n', start) - start);
    if (retries > 0 && retyped(line) != line) {
      return parse_file(std::move(text.replace(start, line.size(), retyped(line))), path,
                        retries - 1);
    }
    throw InputError(fmt::format("{}:{}: {} (column {})", path.string(), error.source().begin.line,
                                 error.description(), error.source().begin.column));
  }
}

/// A shell takes the quotes off `--set network.activation="sin"`, so what is not TOML is text.
toml::table parse_override(const std::string& setting) {
  const std::size_t split = setting.find('=');
  if (split != std::string::npos && !setting.starts_with("extends")) {
    std::ostringstream quoted;
    quoted << retyped(setting.substr(0, split + 1)) << toml::value(setting.substr(split + 1));
    for (const std::string& text : {setting, retyped(setting), quoted.str()}) {
      try {
        return toml::parse(text, std::string_view(command_line));
      } catch (const toml::parse_error&) {  // NOLINT(bugprone-empty-catch): reported below
      }
    }
  }
  throw InputError(fmt::format("--set {}: expected dotted.key=value", setting));
}

/// A file, then the one that it extends, and so on.
std::deque<toml::table> parse_chain(const std::string& text, const std::filesystem::path& path) {
  std::deque<toml::table> files;
  files.push_back(parse_file(text, path));
  while (const toml::node* base = files.back().get("extends")) {
    const Entry entry(*base, "extends");
    if (files.size() > max_extends) entry.fail("the configs extend each other in a circle");
    files.push_back(parse_file(read_text(entry.path(), entry.origin() + ": "), entry.path()));
  }
  return files;
}

/// A misspelt constant in a sweep would otherwise run the same problem over and over.
void check_overridden_constants(const std::vector<std::string>& overrides,
                                const std::deque<toml::table>& files) {
  std::vector<std::string> defined;
  for (const toml::table& file : files) {
    if (const toml::table* constants = file["constants"].as_table()) {
      for (const auto& [name, value] : *constants) defined.emplace_back(name.str());
    }
  }
  for (const auto& [name, value] : overridden_constants(overrides)) {
    if (std::ranges::count(defined, name) > 0) continue;
    throw InputError(fmt::format("--set: constants.{}: the config has no such constant{}", name,
                                 expr::suggestion(name, defined)));
  }
}

OutputPlan read_output(Tables& tables, const Domain& domain) {
  OutputPlan plan;
  Section points = tables.output.section("points");
  Index total = 1;
  for (const expr::Axis axis : domain.axes()) {
    const auto entry = points.unless_auto(domain.names[axis]);
    if (!entry) continue;
    plan.points[axis] = entry->whole(2, max_output_points);
    total *= plan.points[axis].value_or(1);
    if (total > max_output_points) {
      entry->fail(fmt::format("the output grid may have {} points in all", max_output_points));
    }
  }
  points.finish();
  tables.output.finish();

  const Entry every = tables.checkpoint.get("every", "60s");
  const auto seconds = parse_duration(every.source().text);
  if (!seconds) every.must_be(R"(a duration, such as "90s", "45m" or "11:30:00")");
  plan.checkpoint_seconds = *seconds;
  tables.checkpoint.finish();
  return plan;
}

/// Unless the user has set it, the reference is made far more accurate than the run that it judges.
void follow_training_tolerance(Section& section, Config& config) {
  constexpr double share = 0.02;    // rough data may end at five times the tolerance
  constexpr double finest = 1e-11;  // that rounding lets refinement reach
  // A family has many references, and with a kink the usual digits take longer than training does.
  constexpr double coarsest_of_a_family = 1e-4;
  if (!config.training.tolerance || section.find("tolerance")) return;
  double& tolerance = config.problem.reference.tolerance;
  tolerance = std::clamp(share * *config.training.tolerance, finest,
                         config.family ? coarsest_of_a_family : tolerance);
  if (section.resolved().contains("tolerance")) section.get("tolerance", tolerance);
}

Problem read_member(Tables tables, const std::vector<double>& parameters) {
  Problem problem;
  problem.parameters = parameters;
  expr::Scope scope(*problem.graph);
  read_names(tables, scope, problem);
  read_problem(tables, scope, problem);
  return problem;
}

/// A sweep over such a constant would repeat one problem.
void refuse_overrides_of_replaced(const Tables& tables, const std::vector<std::string>& overrides) {
  const auto overridden = overridden_constants(overrides);
  for (Section section : {tables.parameters, tables.unknowns}) {
    for (const auto& [key, entry] : section.entries()) {
      if (overridden.contains(name_of_unknown(key, entry)))
        entry.fail("this takes the place of the constant that --set gives");
    }
  }
}

Family read_family(const Tables& tables) {
  Family family{read_member(tables, {}), {}};
  check_family(tables, family.problem);
  for (const std::vector<double>& values : sample_members(family.problem.unknowns)) {
    try {
      family.members.push_back(read_member(tables, values));
    } catch (const InputError& error) {
      throw InputError(fmt::format("{} (with {})", error.what(), describe_member(family, values)));
    }
  }
  return family;
}

}  // namespace

Tables::Tables(Section& root)
    : constants(root.section("constants")),
      functions(root.section("functions")),
      domain(root.section("domain")),
      pde(root.section("pde")),
      initial(root.section("initial")),
      boundary(root.section("boundary")),
      reference(root.section("reference")),
      observables(root.section("observables")),
      invariants(root.section("invariants")),
      parameters(root.section("parameters")),
      unknowns(root.section("unknowns")),
      observations(root.section("observations")),
      network(root.section("network")),
      training(root.section("training")),
      output(root.section("output")),
      checkpoint(root.section("checkpoint")) {}

std::string to_json(const toml::table& table) {
  std::ostringstream text;
  text << toml::json_formatter(table);
  return text.str();
}

Config read_config(const std::filesystem::path& path, const std::vector<std::string>& overrides) {
  return parse_config(read_text(path, ""), path, overrides);
}

Config parse_config(const std::string& text, const std::filesystem::path& path,
                    const std::vector<std::string>& overrides) {
  std::deque<toml::table> settings;
  for (const std::string& setting : overrides) settings.push_front(parse_override(setting));
  const std::deque<toml::table> files = parse_chain(text, path);
  check_overridden_constants(overrides, files);
  std::vector<const toml::table*> layers;
  for (const toml::table& layer : settings) layers.push_back(&layer);
  for (const toml::table& layer : files) layers.push_back(&layer);

  toml::table resolved;
  Section root(layers, "", resolved);
  root.ignore("extends");
  Config config;
  config.title = root.get("title", path.stem().string()).text();
  Tables tables(root);
  root.finish();

  refuse_overrides_of_replaced(tables, overrides);
  if (!tables.parameters.empty()) {
    config.family = read_family(tables);
    config.problem.parameters = config.family->members.front().parameters;
  }
  expr::Scope scope(*config.problem.graph);
  read_names(tables, scope, config.problem);
  read_problem(tables, scope, config.problem);
  config.training = read_training(tables, scope, config.problem);
  follow_training_tolerance(tables.reference, config);
  config.output = read_output(tables, config.problem.domain);

  config.resolved_json = to_json(resolved);
  std::ostringstream formatted;
  formatted << toml::toml_formatter(resolved.prune(), toml::format_flags::allow_unicode_strings)
            << '\n';
  config.resolved = formatted.str();
  return config;
}

Vocabulary::Vocabulary(const std::string& text, const std::filesystem::path& path)
    : scope(*problem.graph) {
  const toml::table file = parse_file(text, path);
  toml::table resolved;
  Section root({&file}, "", resolved);
  Tables tables(root);
  read_names(tables, scope, problem, /*checks=*/false);
  for (const expr::Axis axis : problem.domain.space_axes()) {
    problem.domain.periodic[axis] =
        file["boundary"][problem.domain.names[axis]]["periodic"].value_or(false);
  }
}

std::map<std::string, std::string> overridden_constants(const std::vector<std::string>& overrides) {
  std::map<std::string, std::string> values;
  for (const std::string& setting : overrides) {
    const toml::table parsed = parse_override(setting);
    if (const toml::table* constants = parsed["constants"].as_table()) {
      for (const auto& [name, value] : *constants) {
        values[std::string(name)] = Entry(value, "constants." + std::string(name)).source().text;
      }
    }
  }
  return values;
}

std::optional<double> parse_duration(const std::string& text) {
  if (text.size() > 32) return std::nullopt;
  std::smatch parts;
  const auto part = [&](int n) { return parts[n].matched ? std::stod(parts[n]) : 0.0; };
  if (std::regex_match(text, parts, std::regex(R"((\d+(?:\.\d*)?) ?(s|m|min|h|d)?)"))) {
    const std::map<std::string, double> units{{"", 1},     {"s", 1},    {"m", 60},
                                              {"min", 60}, {"h", 3600}, {"d", 86400}};
    return part(1) * units.at(parts[2]);
  }
  if (std::regex_match(text, parts, std::regex(R"((?:(\d+)-)?(\d+):(\d\d):(\d\d))"))) {
    return (part(1) * 86400) + (part(2) * 3600) + (part(3) * 60) + part(4);
  }
  return std::nullopt;
}

}  // namespace tppinn::problem
