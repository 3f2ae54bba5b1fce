#include "tppinn/march/memory.hpp"

#include <fmt/ranges.h>

#include "march/joints.hpp"
#include "tppinn/march/ansatz.hpp"
#include "tppinn/march/planning.hpp"
#include "tppinn/network/tile.hpp"

namespace tppinn::march {
namespace {

struct Interface {
  Index rows_of_a_patch = 0;  ///< the most that one has
  double entries = 0;         ///< within the matrix's envelope
};

/// The matrix on the joints. They are numbered by patch and then by axis, and a joint's rows reach
/// back to the first joint of either of its patches.
Interface interface_of(const problem::Problem& problem, const network::Architecture& architecture) {
  const network::Partition partition = architecture.partition();
  std::array<Index, expr::axis_count> rows_along{};
  for (const expr::Axis axis : expr::all_axes) {
    rows_along[axis] =
        joint_points(problem.domain, architecture, axis) * std::ssize(continuous(problem, axis));
  }
  std::vector<Index> first_rows(partition.count(), std::numeric_limits<Index>::max());
  std::vector<Index> rows(partition.count());
  Interface interface;
  Index order = 0;
  for (Index patch = 0; patch < partition.count(); ++patch) {
    for (const expr::Axis axis : expr::all_axes) {
      const auto next = next_patch(problem.domain, partition, patch, axis);
      if (!next) continue;
      for (const Index side : {patch, *next}) {
        first_rows[side] = std::min(first_rows[side], order);
        rows[side] += rows_along[axis];
      }
      order += rows_along[axis];
      const Index width = order - std::min(first_rows[patch], first_rows[*next]);
      interface.entries += static_cast<double>(rows_along[axis] * width);
    }
  }
  interface.rows_of_a_patch = std::ranges::max(rows);
  return interface;
}

/// The numbers that a rank holds for a solve on patches: each of its patches' products, joint rows
/// and front, and the whole interface matrix, of which MPI may take a copy to add it up.
double patched_entries(const Setting& setting, const network::Architecture& architecture) {
  const Interface interface = interface_of(setting.problem(), architecture);
  const Index own = architecture.network_size() + std::ssize(setting.problem().unknowns);
  const Index front = compute::round_up(own, compute::granule) +
                      compute::round_up(interface.rows_of_a_patch, compute::granule);
  const Index mine = compute::ceil_div(architecture.partition().count(), setting.ranks().size());
  const double each = std::pow(front, 2) + (static_cast<double>(own) *
                                            static_cast<double>(own + interface.rows_of_a_patch));
  return (static_cast<double>(mine) * each) +
         (interface.entries * (setting.ranks().size() > 1 ? 2 : 1));
}

/// Why an attempt does not fit, if it does not.
std::optional<std::string> lack_of_memory(const Setting& setting, const Attempt& attempt) {
  const Footprint needed = footprint(setting, attempt);
  const auto available = static_cast<double>(setting.placement.memory);
  if (needed.bytes <= available) return std::nullopt;
  const Index patches = network::Partition{{}, attempt.cuts}.count();
  return fmt::format(
      "[{}]{} has {} parameters, and {} needs memory of {:.3g} GB on each rank, which has {:.3g} "
      "GB",
      fmt::join(attempt.hidden, ", "), patches > 1 ? fmt::format(" on {} patches", patches) : "",
      needed.parameters, needed.has_gram ? "Levenberg-Marquardt's Gram matrix" : "training",
      needed.bytes / 1e9, available / 1e9);
}

}  // namespace

Footprint footprint(const Setting& setting, const Attempt& attempt, bool with_gram) {
  const StageDesign design(setting, attempt);
  const compute::Device& device = setting.device();
  if (is_batched(setting, attempt)) return {design.architecture.parameter_count(), false, 0, 0, 0};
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
    // The matrix, its factor, and its packed triangle; adaptive slopes transform copies of it.
    const double squares = setting.config.training.stage(attempt.stage).adaptive_slopes ? 6 : 2;
    const double entries =
        patches > 1 ? patched_entries(setting, design.architecture) : squares * size * size;
    result.gram_bytes = (8 * entries) + tiles(8 * network_size * shape.expressions);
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
