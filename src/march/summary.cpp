#include <nlohmann/json.hpp>

#include "march/inventory.hpp"
#include "tppinn/march/ansatz.hpp"
#include "tppinn/march/results.hpp"
#include "tppinn/problem/vocabulary.hpp"

namespace tppinn::march {
namespace {

using Json = nlohmann::ordered_json;

Json or_null(const std::optional<double>& value) { return value ? Json(*value) : Json(); }

Json errors_of(const std::optional<Errors>& errors) {
  return {{"l2", errors ? Json(errors->l2) : Json()},
          {"l2_modulus", errors ? Json(errors->l2_modulus) : Json()}};
}

Json stored_degree(const Setting& setting, const expr::MultiIndex& degree) {
  Json listed = degree;
  if (setting.domain().dimensions() < 3) listed.erase(expr::Z);
  return listed;
}

void write_json(const io::Path& path, const Json& json) {
  io::write_atomically(path, json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
}

}  // namespace

void write_summary(const Setting& setting, const Summary& summary, const io::Path& path) {
  const Ansatz ansatz = choose_ansatz(setting, 1);
  Json json{{"status", status_names.at(static_cast<int>(summary.status))},
            {"message", summary.message},
            {"title", setting.config.title},
            {"constants", Json::parse(setting.config.resolved_json).at("constants")},
            {"coordinates", problem::coordinate_names(setting.domain())},
{"ansatz", {{"kind", problem::ansatz_names.at(static_cast<int>(ansatz.kind))}, {"reason", ansatz.reason}}},
{"wall_seconds", summary.wall_seconds},
            {"stage", summary.stage},
            {"step", summary.step},
            {"tolerance", or_null(setting.config.training.tolerance)},
            {"error", errors_of(summary.errors)},
            {"reference",
             {{"kind", summary.reference_kind},
              {"error", or_null(summary.reference_error)},
              {"remark", summary.reference_remark}}},
            {"unknowns", Json::object()},
            {"standard_errors", Json::object()},
            {"invariants", Json::object()},
            {"stages", Json::array()},
            {"version", version()},
            {"format_version", io::format_version},
            {"ranks", summary.devices.size()},
            {"devices", summary.devices},
            {"reduction", setting.ranks().uses_nccl() ? "nccl" : "mpi"}};
  json["error"]["estimate"] = or_null(summary.estimate);
  for (const Finding& unknown : summary.unknowns) {
    const auto whole_or_only = [&](const expr::Column& values) {
      return unknown.axis ? Json(values) : Json(values.front());
    };
    json["unknowns"][unknown.name] = whole_or_only(unknown.values);
    json["standard_errors"][unknown.name] = whole_or_only(unknown.standard_errors);
    if (unknown.axis) json["unknown_axes"][unknown.name] = setting.domain().names[*unknown.axis];
  }
  for (const Conservation& invariant : summary.invariants) {
    json["invariants"][invariant.name] = {
        {"initial", invariant.first}, {"final", invariant.last}, {"drift", invariant.drift}};
  }
  for (const auto& [record, errors] : summary.stages) {
    json["stages"].push_back({{"edges", {record.attempt.time.lower, record.attempt.time.upper}},
                              {"kind", problem::ansatz_names.at(static_cast<int>(record.attempt.kind()))},
{"hidden", record.attempt.hidden},
                              {"patches", network::Partition{{}, record.attempt.cuts}.count()},
                              {"degree", stored_degree(setting, record.attempt.degree)},
                              {"attempts", record.attempt.retries + 1},
                              {"steps", record.steps},
                              {"loss", record.loss},
                              {"local_error", record.local_error},
                              {"error", errors_of(errors)},
                              {"stop", record.stops.back()},
                              {"stops", record.stops}});
  }
  write_json(path, json);
}

void mark_failed(const io::Path& path, const std::string& message) {
  if (!is_summary(path)) return;
  Json json = Json::parse(io::read_file(path));
  if (json.at("status") != status_names[static_cast<int>(Status::Running)]) return;
  json["status"] = status_names[static_cast<int>(Status::Failed)];
  json["message"] = message;
  write_json(path, json);
}

}  // namespace tppinn::march
