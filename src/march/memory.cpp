#include "tppinn/march/memory.hpp"

#include <fmt/ranges.h>

#include "tppinn/march/planning.hpp"

namespace tppinn::march {
namespace {

/// Why an attempt does not fit, if it does not.
std::optional<std::string> lack_of_memory(const Setting& setting, const Attempt& attempt) {
  const Footprint needed = footprint(setting, attempt);
  const auto available = static_cast<double>(setting.placement.memory);
  if (needed.bytes <= available) return std::nullopt;
  const Index patches = network::Partition{{}, attempt.cuts}.count();
  return fmt::format(
      "{}{} has {} parameters, and {} needs memory of {:.3g} GB on each rank, which has {:.3g} "
      "GB",
      attempt.hidden.empty() ? "a series" : fmt::format("[{}]", fmt::join(attempt.hidden, ", ")), patches > 1 ? fmt::format(" on {} patches", patches) : "",
      needed.parameters, needed.has_gram ? "Levenberg-Marquardt's Gram matrix" : "training",
      needed.bytes / 1e9, available / 1e9);
}

}  // namespace

std::vector<Attempt> sample_attempts(const Setting& setting) {
  const problem::TrainingPlan& training = setting.config.training;
  Index count = std::ssize(training.listed) + 1;
  if (!training.edges.empty()) count = std::min(count, std::ssize(training.edges) - 1);
  std::vector<Attempt> attempts;
  for (Index number = 1; number <= count; ++number) {
    const double start =
        training.edges.empty() ? setting.domain().time().lower : training.edges[number - 1];
    attempts.push_back(plan_attempt(setting, {}, number, start));
  }
  return attempts;
}

void check_memory(const Setting& setting) {
  setting.ranks().together([&] {
    for (const Attempt& attempt : sample_attempts(setting)) {
      const auto lack = lack_of_memory(setting, attempt);
      if (!lack) continue;
      throw InputError(fmt::format(
          "{}: {}; use a smaller network{}{}", setting.config.training.stage(attempt.stage).origin,
          *lack, attempt.cuts == network::Cuts{} ? "" : " or fewer patches",
          footprint(setting, attempt).has_gram ? R"(, or training.optimizers = [{ name = "adam" }])"
                                               : ""));
    }
  });
}

void require_memory(const Setting& setting, const Attempt& attempt) {
  setting.ranks().together([&] {
    const auto lack = lack_of_memory(setting, attempt);
    if (!lack) return;
    throw SharedFault(
        fmt::format("stage {} has been refined beyond the memory: {}; the same command resumes "
                    "with more memory for each rank, or start again with a larger tolerance",
                    attempt.stage, *lack));
  });
}

}  // namespace tppinn::march
