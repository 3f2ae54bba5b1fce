#include "tppinn/stage/records.hpp"

#include <nlohmann/json.hpp>

namespace tppinn::compute {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Interval, lower, upper)
}  // namespace tppinn::compute

// What has a place for each axis is stored without that for z, unless it is in use.
template <class T>
struct nlohmann::adl_serializer<std::array<T, tppinn::expr::axis_count>> {
  static void to_json(json& listed, const std::array<T, tppinn::expr::axis_count>& values) {
    listed = std::vector(values.begin(), values.end());
    if (values[tppinn::expr::Z] == T{}) listed.erase(tppinn::expr::Z);
  }

  static void from_json(const json& listed, std::array<T, tppinn::expr::axis_count>& values) {
    auto all = listed.get<std::vector<T>>();
    if (all.size() < values.size()) all.insert(all.begin() + tppinn::expr::Z, T{});
    std::ranges::copy_n(all.begin(), values.size(), values.begin());
  }
};

namespace tppinn::stage {

// A key that an older file lacks takes its default.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Inference, data_weight, zeros)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Estimates, values, covariance, undetermined,
                                                has_collapsed, misfit, systematic)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Attempt, stage, retries, time, hidden, degree, cuts,
                                                target, least_sizes, inference, steps)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Measurement, span, means, variances, errors,
                                                unresolved, place)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Mark, time, error)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Trouble, cause, error, place)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Ledger, whole, latest, marks, held_for, trouble)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ControllerState, length, cuts, inference, widenings,
                                                ledger, squared_error, squared_drift, pass, caution,
                                                foreseen, last_pass, end, floor, misses, glimpsed,
                                                exposure, rough_starts, steps, starts_afresh)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Best, error, step)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Progress, attempt, experience, phase, phase_steps,
                                                attempt_steps, stage_steps, best, has_converged,
                                                stops)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(StageRecord, attempt, steps, loss, local_error,
                                                stops, experience, unknowns)

std::string to_text(const Progress& progress) { return nlohmann::json(progress).dump(); }
std::string to_text(const StageRecord& record) { return nlohmann::json(record).dump(); }
Progress parse_progress(const std::string& text) { return nlohmann::json::parse(text); }
StageRecord parse_stage_record(const std::string& text) { return nlohmann::json::parse(text); }

}  // namespace tppinn::stage
