#include "tppinn/store/identity.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>

#include "tppinn/io/files.hpp"

namespace tppinn::store {
namespace {

using Json = nlohmann::json;

constexpr const char* contents = " (a checksum of its contents)";

/// FNV-1a, which every build computes alike.
std::string checksum(const std::string& bytes) {
  std::uint64_t hash = 0xCBF29CE484222325ULL;
  for (const unsigned char byte : bytes) hash = (hash ^ byte) * 0x100000001B3ULL;
  return fmt::format("{:016x}", hash);
}

void compare(const Json& before, const Json& now, const std::string& name,
             std::vector<std::string>& changes) {
  // A resolved config leaves out an empty list, which is the same as none.
  if (before == now || (before.empty() && now.empty())) return;
  if (before.is_object() && now.is_object()) {
    std::set<std::string> keys;
    for (const Json* table : {&before, &now}) {
      for (const auto& item : table->items()) keys.insert(item.key());
    }
    for (const std::string& key : keys) {
      compare(before.value(key, Json()), now.value(key, Json()),
              name.empty() ? key : fmt::format("{}.{}", name, key), changes);
    }
    return;
  }
  const auto show = [](const Json& value) { return value.is_null() ? "not set" : value.dump(); };
  changes.push_back(fmt::format("{} was {} and is now {}", name, show(before), show(now)));
}

const Json& plan_of(const Json& identity, Index stage) {
  const Json& plans = identity.at("plans");
  return plans.at(std::min<std::size_t>(stage, plans.size()) - 1);
}

std::vector<double> edges_until(const Json& identity, double time) {
  auto edges = identity.at("edges").get<std::vector<double>>();
  std::erase_if(edges, [&](double edge) { return edge > time; });
  return edges;
}

/// Boundary values may come from a more accurate solve than before, which is no other problem.
void allow_finer_reference(Json& old, const Json& current, bool has_begun) {
  const Json::json_pointer tolerance("/problem/reference/tolerance");
  if (!old.contains(tolerance) || !current.contains(tolerance)) return;
  if (!has_begun || current.at(tolerance) < old.at(tolerance))
    old[tolerance] = current.at(tolerance);
}

}  // namespace

std::string identity_of(const problem::Config& config) {
  const Json resolved = Json::parse(config.resolved_json);
  Json identity;
  Json& problem = identity["problem"];
  for (const char* table : {"constants", "functions", "pde", "initial", "boundary", "parameters",
                            "unknowns", "observations"})
    problem[table] = resolved.at(table);
  // A file may move; its contents may not change.
  for (const char* table : {"initial", "observations"}) problem[table].erase("file");
  for (Json& function : problem["functions"]) {
    if (function.is_object()) function.erase("file");
  }
  for (const auto& [key, path] : config.problem.files)
    problem[key + contents] = checksum(io::read_file(path));
  const problem::Domain& domain = config.problem.domain;
  for (const expr::Axis axis : domain.space_axes()) {
    problem["domain"][domain.names[axis]] = {domain.box[axis].lower, domain.box[axis].upper};
  }
  problem["domain"]["t (start)"] = domain.time().lower;
  // Stages that were trained together cannot be joined by more.
  if (config.problem.is_inverse()) problem["domain"]["t (end)"] = domain.time().upper;
  identity["end"] = domain.time().upper;
  identity["breaks"] = domain.breaks;

  // The reference is only a measure, unless boundary values come from it.
  const auto& axes = problem["boundary"];
  if (std::any_of(axes.begin(), axes.end(),
                  [](const Json& axis) { return axis.contains("from_reference"); })) {
    problem["reference"] = resolved.at("reference");
    if (const auto& path = config.problem.reference.path; !path.empty()) {
      problem["reference"].erase("path");
      problem["reference"]["path (a checksum of the file's contents)"] =
          checksum(io::read_file(path));
    }
  }

  for (const char* key : {"tolerance", "metric", "seed", "tf32", "sparse"})
    identity["training"][key] = resolved.at("training").at(key);
  identity["stages"] = resolved.at("training").at("stages");
  identity["edges"] = config.training.edges;
  for (const problem::StagePlan& plan : config.training.listed)
    identity["plans"].push_back(Json::parse(plan.fingerprint));
  identity["plans"].push_back(Json::parse(config.training.others.fingerprint));
  return identity.dump();
}

void require_same_files(const std::string& identity, const problem::Problem& problem) {
  for (const auto& [key, path] : problem.files) {
    if (Json::parse(identity).at("problem").at(key + contents) != checksum(io::read_file(path)))
      throw InputError(fmt::format("{} has changed since the run was trained", path.string()));
  }
}

std::vector<std::string> forbidden_changes(const std::string& before, const std::string& now,
                                           Index begun, double time) {
  Json old = Json::parse(before);
  const Json current = Json::parse(now);
  allow_finer_reference(old, current, begun > 0);
  std::vector<std::string> changes;
  compare(old.at("problem"), current.at("problem"), "", changes);
  if (current.at("end") < old.at("end"))
    compare(old.at("end"), current.at("end"), "domain.t (end)", changes);
  const auto old_breaks = [&](const Json& identity) {
    auto breaks = identity.at("breaks").get<std::vector<double>>();
    std::erase_if(breaks, [&](double at) { return at >= old.at("end").get<double>(); });
    return breaks;
  };
  compare(old_breaks(old), old_breaks(current), "domain.breaks", changes);
  if (begun == 0) return changes;

  compare(old.at("training"), current.at("training"), "training", changes);
  // A count of stages means other edges over a longer horizon; those not begun take them.
  const bool is_stretched = current.at("end") > old.at("end") && !current.at("stages").is_array();
  if (!is_stretched && edges_until(old, time) != edges_until(current, time)) {
    compare(old.at("stages"), current.at("stages"), "training.stages", changes);
  }
  const auto distinct =
      static_cast<Index>(std::max(old.at("plans").size(), current.at("plans").size()));
  for (Index stage = 1; stage <= std::min(begun, distinct) && changes.empty(); ++stage) {
    compare(plan_of(old, stage), plan_of(current, stage), "", changes);
    for (std::string& change : changes)
      change += fmt::format(" in stage {}, which has begun", stage);
  }
  return changes;
}

}  // namespace tppinn::store
