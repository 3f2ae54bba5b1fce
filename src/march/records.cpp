#include "tppinn/march/records.hpp"

#include <nlohmann/json.hpp>

namespace tppinn::compute {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Interval, lower, upper)
}  // namespace tppinn::compute

namespace tppinn::march {

// A key that an older file lacks takes its default.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Attempt, stage, retries, time, hidden, target)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Experience, length, size, squared_error, allowance,
                                                misses)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Best, error, step)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Progress, attempt, experience, phase, phase_steps,
                                                attempt_steps, stage_steps, best, stops)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(StageRecord, attempt, steps, loss, local_error,
                                                stops, experience)

std::string to_text(const Progress& progress) { return nlohmann::json(progress).dump(); }
std::string to_text(const StageRecord& record) { return nlohmann::json(record).dump(); }
Progress parse_progress(const std::string& text) { return nlohmann::json::parse(text); }
StageRecord parse_stage_record(const std::string& text) { return nlohmann::json::parse(text); }

}  // namespace tppinn::march
