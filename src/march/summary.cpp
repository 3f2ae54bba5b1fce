#include <nlohmann/json.hpp>

#include "tppinn/march/results.hpp"
#include "tppinn/problem/vocabulary.hpp"
#include "tppinn/stage/ansatz.hpp"
#include "tppinn/store/inventory.hpp"

namespace tppinn::march {
namespace {

using Json = nlohmann::ordered_json;

Json or_null(const std::optional<double>& value) { return value ? Json(*value) : Json(); }

Json errors_of(const std::optional<store::Errors>& errors) {
  return {{"l2", errors ? Json(errors->l2) : Json()},
          {"l2_modulus", errors ? Json(errors->l2_modulus) : Json()}};
}

/// A number, or lists of them within lists.
Json nested(const Tensor& values) {
  if (values.dim() == 0) return values.item<double>();
  if (values.dim() == 1) return compute::to_vector(values);
  Json rows;
  for (const Tensor& row : values.unbind()) rows.push_back(nested(row));
  return rows;
}

Json stored_degree(const stage::RunContext& context, const expr::MultiIndex& degree) {
  Json listed = degree;
  if (context.domain().dimensions() < 3) listed.erase(expr::Z);
  return listed;
}

Json invariants_of(const Summary& summary) {
  Json all = Json::object();
  for (const Conservation& invariant : summary.invariants) {
    all[invariant.name] = {
        {"initial", invariant.first}, {"final", invariant.last}, {"drift", invariant.drift}};
  }
  return all;
}

void add_family(const problem::Family& family, const Summary& summary, Json& json) {
  const std::vector<problem::Unknown>& parameters = family.problem.unknowns;
  for (const problem::Unknown& parameter : parameters) {
    const Interval range = parameter.range.value_or(Interval());
    json["parameters"][parameter.name] = {{"range", {range.lower, range.upper}},
                                          {"typical", parameter.guess}};
  }
  for (std::size_t n = 0; n < summary.members.size(); ++n) {
    Json& member = json["members"][n];
    for (std::size_t p = 0; p < parameters.size(); ++p)
      member["parameters"][parameters[p].name] = family.members[n].parameters[p];
    member["error"] = errors_of(summary.members[n].errors);
    member["invariants"] = invariants_of(summary.members[n]);
  }
}

void write_json(const io::Path& path, const Json& json) {
  io::write_atomically(path, json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
}

}  // namespace

void write_summary(const stage::RunContext& context, const Summary& summary, const io::Path& path) {
  const stage::Ansatz ansatz = stage::choose_ansatz(context, 1);
  Json json{{"status", status_names.at(static_cast<int>(summary.status))},
            {"message", summary.message},
            {"title", context.config.title},
            {"constants", Json::parse(context.config.resolved_json).at("constants")},
            {"coordinates", problem::coordinate_names(context.domain())},
            {"ansatz",
             {{"kind", problem::ansatz_names.at(static_cast<int>(ansatz.kind))},
              {"reason", ansatz.reason}}},
            {"wall_seconds", summary.wall_seconds},
            {"stage", summary.stage},
            {"step", summary.step},
            {"tolerance", or_null(context.config.training.tolerance)},
            {"error", errors_of(summary.errors)},
            {"reference",
             {{"kind", summary.reference_kind},
              {"error", or_null(summary.reference_error)},
              {"remark", summary.reference_remark}}},
            {"unknowns", Json::object()},
            {"standard_errors", Json::object()},
            {"invariants", Json::object()},
            {"final_observables", summary.final_observables},
            {"stages", Json::array()},
            {"version", version()},
            {"format_version", io::format_version},
            {"ranks", summary.devices.size()},
            {"devices", summary.devices},
            {"reduction", context.ranks().uses_nccl() ? "nccl" : "mpi"}};
  json["error"]["estimate"] = or_null(summary.estimate);
  json["error"]["fields"] = json["error"]["field_estimates"] = Json::object();
  const auto by_field = [&](const char* key, const std::vector<double>& errors) {
    for (std::size_t n = 0; n < errors.size(); ++n)
      json["error"][key][context.problem().fields[n].name] = errors[n];
  };
  by_field("fields", summary.field_errors.empty() ? summary.field_estimates : summary.field_errors);
  by_field("field_estimates", summary.field_estimates);
  if (summary.misfit)
    json["misfit"] = {{"total", *summary.misfit},
                      {"systematic", or_null(summary.systematic_misfit)}};
  for (const inverse::Finding& unknown : summary.unknowns) {
    json["unknowns"][unknown.name] = nested(unknown.values);
    json["standard_errors"][unknown.name] = nested(unknown.standard_errors);
    std::string axes;
    for (const expr::Axis axis : unknown.axes)
      axes += (axes.empty() ? "" : ", ") + context.domain().names[axis];
    if (!axes.empty()) json["unknown_axes"][unknown.name] = axes;
  }
  json["invariants"] = invariants_of(summary);
  for (const problem::GroundState& state : context.problem().ground_states) {
    json["ground_states"].push_back({{"name", state.name()},
                                     {"chemical_potentials", state.chemical_potentials},
                                     {"energy", state.energy}});
  }
  if (const auto& family = context.config.family) {
    add_family(*family, summary, json);
    json["observables"] = Json::parse(context.config.resolved_json).at("observables");
  }
  for (const auto& [record, errors] : summary.stages) {
    json["stages"].push_back(
        {{"edges", {record.attempt.time.lower, record.attempt.time.upper}},
         {"kind", problem::ansatz_names.at(static_cast<int>(record.attempt.kind()))},
         {"hidden", record.attempt.hidden},
         {"patches", network::Partition{{}, record.attempt.cuts}.count()},
         {"degree", stored_degree(context, record.attempt.degree)},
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
  if (!store::is_summary(path)) return;
  Json json = Json::parse(io::read_file(path));
  if (json.at("status") != status_names[static_cast<int>(Status::Running)]) return;
  json["status"] = status_names[static_cast<int>(Status::Failed)];
  json["message"] = message;
  write_json(path, json);
}

}  // namespace tppinn::march
