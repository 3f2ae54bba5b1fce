#include "tppinn/march/grids.hpp"

#include <algorithm>
#include <bit>

namespace tppinn::march {
namespace {

using compute::Index;

constexpr Index trace_times = 8000;

/// By the number of space coordinates: the fewest and the most intervals along one of them, and the
/// multiple and the most in time.
struct Fineness {
  double fewest, most;
  Index time_multiple;
  double most_times;
};
constexpr auto finenesses = std::to_array<Fineness>(
    {{1, 1, 200, 20000}, {256, 4096, 200, 20000}, {64, 256, 50, 500}, {32, 64, 20, 100}});

bool is_line(const stage::RunContext& context) { return context.domain().dimensions() <= 1; }

/// Four intervals for each length or time in which the fields change by their own size.
Index natural_intervals(const stage::RunContext& context, expr::Axis axis) {
  const auto [fewest, most, time_multiple, most_times] =
      finenesses.at(context.domain().dimensions());
  const double wanted = 4 * context.domain().box[axis].length() / context.scales.length(axis);
  if (axis == expr::T)
    return compute::round_up(std::llround(std::clamp(wanted, 1.0, most_times)), time_multiple);
  return static_cast<Index>(
      std::bit_ceil(static_cast<std::uint64_t>(std::clamp(wanted, fewest, most))));
}

expr::Column divided(const problem::Domain& domain, expr::Axis axis, Index intervals) {
  if (domain.box[axis].length() == 0) return {0};
  return problem::evenly_spaced(domain.box[axis], intervals + (domain.periodic[axis] ? 0 : 1),
                                domain.periodic[axis]);
}

expr::Column natural_axis(const stage::RunContext& context, expr::Axis axis, Index refinement = 1) {
  const bool is_absent = context.domain().box[axis].length() == 0;
  return divided(context.domain(), axis,
                 is_absent ? 1 : refinement * natural_intervals(context, axis));
}

}  // namespace

problem::Grid output_grid(const stage::RunContext& context, const reference::ReferenceFile* file) {
  const problem::Domain& domain = context.domain();
  problem::Grid grid;
  for (const expr::Axis axis : expr::all_axes) {
    if (const auto count = context.config.output.points[axis]) {
      grid.axes[axis] = problem::evenly_spaced(domain.box[axis], *count, domain.periodic[axis]);
    } else {
      const auto own = file != nullptr ? file->own_axis(axis) : std::nullopt;
      grid.axes[axis] = own.value_or(natural_axis(context, axis));
    }
  }
  return grid;
}

problem::Grid at_times(problem::Grid grid, comm::Range times, Index stride) {
  const expr::Column all = std::exchange(grid.axes[expr::T], {});
  for (Index n = times.first; n < times.end(); n += stride) grid.axes[expr::T].push_back(all[n]);
  return grid;
}

problem::Grid fine_grid(const stage::RunContext& context, expr::Column times) {
  problem::Grid grid;
  for (const expr::Axis axis : expr::all_axes)
    grid.axes[axis] = natural_axis(context, axis, is_line(context) ? 4 : 1);
  grid.axes[expr::T] = std::move(times);
  return grid;
}

problem::Grid trace_grid(const stage::RunContext& context, const problem::Grid& output,
                         expr::Axis axis) {
  const problem::Domain& domain = context.domain();
  const Index intervals =
      compute::round_up(is_line(context) ? trace_times : trace_times / 8, output.shape()[0] - 1);
  problem::Grid grid{{natural_axis(context, expr::X), natural_axis(context, expr::Y),
                      natural_axis(context, expr::Z), divided(domain, expr::T, intervals)}};
  grid.axes[axis] = {domain.box[axis].lower, domain.box[axis].upper};
  return grid;
}

}  // namespace tppinn::march
