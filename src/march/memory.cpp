#include "tppinn/march/memory.hpp"

#include <fmt/ranges.h>

#include "tppinn/march/planning.hpp"
#include "tppinn/network/tile.hpp"

namespace tppinn::march {

Footprint footprint(const Setting& setting, const Attempt& attempt, bool with_gram) {
  const StageDesign design(setting, attempt);
  const compute::Device& device = setting.device();
  network::TileShape shape;
  shape.make_room_for({device, design.architecture, setting.problem().residuals()});

  Footprint result{.parameters = design.architecture.parameter_count(),
                   .has_gram = with_gram,
                   .gram_bytes = 0,
                   .bytes = 0,
                   .flops = 0};
  const auto parameters = static_cast<double>(result.parameters);
  const Index patches = design.architecture.partition().count();
  const Index network_size = design.architecture.network_size();
  const auto size = static_cast<double>(network_size);
  const auto points = static_cast<double>(design.interior_points);
  const auto tiles = [&](Index bytes_per_point) {
    return static_cast<double>(
        device.workers() * bytes_per_point *
        std::min(device.tile_points(bytes_per_point), design.interior_points));
  };
  double vectors = 10 + (2.0 * device.workers());
  result.flops = 6 * size * shape.channels * points;
  for (const problem::OptimizerPlan& optimizer : design.optimizers) {
    if (optimizer.method == problem::Method::Lbfgs)
      vectors += 2.0 * static_cast<double>(optimizer.history);
    result.has_gram |= optimizer.method == problem::Method::LevenbergMarquardt;
  }
  if (result.has_gram) {
    // The matrix, its factor, and its packed triangle; adaptive slopes transform copies of it. A
    // patch's joints make its matrices a few times as large.
    double squares = setting.config.training.stage(attempt.stage).adaptive_slopes ? 6 : 2;
    if (patches > 1)
      squares = 6 * static_cast<double>(compute::ceil_div(patches, setting.ranks().size()));
    result.gram_bytes = (8 * squares * size * size) + tiles(8 * network_size * shape.expressions);
    result.flops = size * size * points * shape.expressions;
  }
  result.bytes =
      result.gram_bytes + (8 * vectors * parameters) +
      (2 * tiles(shape.bytes_per_point(design.architecture, 8))) +
      (8.0 * 4 *
       static_cast<double>(design.initial_points *
                           (compute::PointData + std::ssize(setting.problem().state()))));
  return result;
}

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
    const auto available = static_cast<double>(setting.placement.memory);
    for (const Attempt& attempt : sample_attempts(setting)) {
      const Footprint needed = footprint(setting, attempt);
      if (needed.bytes <= available) continue;
      const problem::StagePlan& plan = setting.config.training.stage(attempt.stage);
      throw InputError(
          fmt::format("{}: [{}] has {} parameters, and {} {:.3g} GB on each rank, which has {:.3g} "
                      "GB; use a smaller network{}",
                      plan.origin, fmt::join(attempt.hidden, ", "), needed.parameters,
                      needed.has_gram ? "Levenberg-Marquardt's Gram matrix needs memory of"
                                      : "training needs memory of",
                      needed.bytes / 1e9, available / 1e9,
                      needed.has_gram ? R"(, or training.optimizers = [{ name = "adam" }])" : ""));
    }
  });
}

}  // namespace tppinn::march
