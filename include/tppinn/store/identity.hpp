// Whether a config may continue the run that a folder holds.
#pragma once

#include "tppinn/problem/config.hpp"
#include "tppinn/stage/records.hpp"

namespace tppinn::store {

using compute::Index;

/// Everything that decides a run's results, input files' contents included, as JSON.
std::string identity_of(const problem::Config& config);

/// Fails unless the files that the problem has read are as they were for that identity.
void require_same_files(const std::string& identity, const problem::Problem& problem);

/// What differs that may not, such as "constants.G was 1 and is now 2", once the stages up to
/// `begun` have begun and reach to `time`. With none begun, only the problem counts.
std::vector<std::string> forbidden_changes(const std::string& before, const std::string& now,
                                           Index begun, double time);

}  // namespace tppinn::store
