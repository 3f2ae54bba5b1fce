#include "tppinn/stage/footprint.hpp"

#include "tppinn/network/tile.hpp"
#include "tppinn/stage/ansatz.hpp"
#include "tppinn/stage/design.hpp"
#include "tppinn/stage/interfaces.hpp"

namespace tppinn::stage {
namespace {

struct Interface {
  Index rows_of_a_patch = 0;  ///< the most that one has
  double entries = 0;         ///< within the matrix's envelope
};

/// The matrix on the interfaces. They are numbered by patch and then by axis, and an interface's
/// rows reach back to the first interface of either of its patches.
Interface interface_of(const problem::Problem& problem, const network::Architecture& architecture) {
  const network::Partition partition = architecture.partition();
  std::array<Index, expr::axis_count> rows_along{};
  for (const expr::Axis axis : expr::all_axes) {
    rows_along[axis] = interface_points(problem.domain, architecture, axis) *
                       std::ssize(continuous(problem, axis));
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

/// The numbers that a rank holds for a solve on patches: each of its patches' products, interface
/// rows and front, and the whole interface matrix, of which MPI may take a copy to add it up.
double patched_entries(const RunContext& context, const network::Architecture& architecture) {
  const Interface interface = interface_of(context.problem(), architecture);
  const Index own = architecture.network_size() + std::ssize(context.problem().unknowns);
  const Index front = compute::round_up(own, compute::granule) +
                      compute::round_up(interface.rows_of_a_patch, compute::granule);
  const Index mine = compute::ceil_div(architecture.partition().count(), context.ranks().size());
  const double each = std::pow(front, 2) + (static_cast<double>(own) *
                                            static_cast<double>(own + interface.rows_of_a_patch));
  return (static_cast<double>(mine) * each) +
         (interface.entries * (context.ranks().size() > 1 ? 2 : 1));
}

/// A patch has some vectors, its traces, and at worst a slope for each equation, derivative and
/// point. All share the basis in both precisions, and a few blocks of the preconditioner.
/// The finer solution has all that again, with more terms.
Footprint batched_footprint(const RunContext& context, const network::Architecture& architecture) {
  constexpr double points_per_term = 3;
  constexpr double own_vectors = 14;
  constexpr double whole_vectors = 8;
  constexpr double shared_blocks = 16;
  constexpr double iterations = 15;
  constexpr double finer_terms = 1.5;
  const auto terms = static_cast<double>(architecture.degrees.size());
  const double components = context.problem().components();
  const double size = components * terms;
  const auto symbols = static_cast<double>(fields_in(context.problem().residuals()).size());
  const network::Partition partition = architecture.partition();
  const auto mine =
      static_cast<double>(compute::ceil_div(partition.stride(expr::T), context.ranks().size()));
  const Index parameters = architecture.parameter_count();
  return {.parameters = parameters,
          .has_gram = false,
          .gram_bytes = 0,
          .bytes =
              ((1 + finer_terms) * mine * size *
               ((8 * own_vectors) + (4 * symbols * points_per_term))) +
              (8 * whole_vectors * static_cast<double>(parameters)) +
              ((1 + (finer_terms * finer_terms)) * 8 * size * size * (shared_blocks + (mine / 32))),
          .flops = iterations * static_cast<double>(partition.count()) * size *
                   ((8 * points_per_term * terms) + (2 * size))};
}

}  // namespace

Footprint footprint(const RunContext& context, const Attempt& attempt, bool with_gram) {
  const StageDesign design(context, attempt);
  const compute::Device& device = context.device();
  if (is_batched(context, attempt)) return batched_footprint(context, design.architecture);
  network::TileShape shape;
  shape.make_room_for({device, design.architecture, context.problem().residuals()});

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
    // Its moments, covariances and bases, and a whole copy for a checkpoint.
    if (optimizer.method == problem::Method::Soap) vectors += 14;
    result.has_gram |= optimizer.method == problem::Method::LevenbergMarquardt;
  }
  if (result.has_gram) {
    // The matrix, its factor, and its packed triangle; adaptive slopes transform copies of it.
    const double squares = context.config.training.stage(attempt.stage).adaptive_slopes ? 6 : 2;
    const double entries =
        patches > 1 ? patched_entries(context, design.architecture) : squares * size * size;
    result.gram_bytes = (8 * entries) + tiles(8 * network_size * shape.expressions);
    result.flops = size * size * points * shape.expressions;
  }
  result.bytes =
      result.gram_bytes + (8 * vectors * parameters) +
      (2 * tiles(shape.bytes_per_point(design.architecture, 8))) +
      (8.0 * 2 *
       static_cast<double>((design.initial_sets + 1) * design.initial_points *
                           (compute::PointData + std::ssize(context.problem().state()))));
  return result;
}

}  // namespace tppinn::stage
