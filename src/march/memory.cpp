#include "tppinn/march/memory.hpp"

#include <fmt/ranges.h>

#include "tppinn/adapt/planning.hpp"

namespace tppinn::march {
namespace {

using compute::Index;

/// Why an attempt does not fit, if it does not.
std::optional<std::string> lack_of_memory(const stage::RunContext& context,
                                          const stage::Attempt& attempt) {
  const stage::Footprint needed = stage::footprint(context, attempt);
  const auto available = static_cast<double>(context.placement.memory);
  if (needed.bytes <= available) return std::nullopt;
  const Index patches = network::Partition{{}, attempt.cuts}.count();
  return fmt::format(
      "{}{} has {} parameters, and {} needs memory of {:.3g} GB on each rank, which has {:.3g} "
      "GB",
      attempt.hidden.empty() ? "a series" : fmt::format("[{}]", fmt::join(attempt.hidden, ", ")),
      patches > 1 ? fmt::format(" on {} patches", patches) : "", needed.parameters,
      needed.has_gram ? "Levenberg-Marquardt's Gram matrix" : "training", needed.bytes / 1e9,
      available / 1e9);
}

}  // namespace

std::vector<stage::Attempt> sample_attempts(const stage::RunContext& context) {
  const problem::TrainingPlan& training = context.config.training;
  Index count = std::ssize(training.listed) + 1;
  if (!training.edges.empty()) count = std::min(count, std::ssize(training.edges) - 1);
  std::vector<stage::Attempt> attempts;
  for (Index number = 1; number <= count; ++number) {
    const double start =
        training.edges.empty() ? context.domain().time().lower : training.edges[number - 1];
    attempts.push_back(adapt::plan_attempt(context, {}, number, start));
  }
  return attempts;
}

void check_memory(const stage::RunContext& context) {
  context.ranks().together([&] {
    for (const stage::Attempt& attempt : sample_attempts(context)) {
      const auto lack = lack_of_memory(context, attempt);
      if (!lack) continue;
      throw InputError(fmt::format("{}: {}; use a smaller network{}{}",
                                   context.config.training.stage(attempt.stage).origin, *lack,
                                   attempt.cuts == network::Cuts{} ? "" : " or fewer patches",
                                   stage::footprint(context, attempt).has_gram
                                       ? R"(, or training.optimizers = [{ name = "adam" }])"
                                       : ""));
    }
  });
}

void require_memory(const stage::RunContext& context, const stage::Attempt& attempt) {
  context.ranks().together([&] {
    const auto lack = lack_of_memory(context, attempt);
    if (!lack) return;
    throw SharedFault(
        fmt::format("stage {} has been refined beyond the memory: {}; the same command resumes "
                    "with more memory for each rank, or start again with a larger tolerance",
                    attempt.stage, *lack));
  });
}

}  // namespace tppinn::march
