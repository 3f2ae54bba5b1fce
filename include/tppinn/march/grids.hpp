// The grids on which a solution is written and compared.
#pragma once

#include "tppinn/stage/context.hpp"

namespace tppinn::march {

/// Points taken at once, unless a single time has more.
inline constexpr compute::Index batch_points = compute::Index{1} << 18;

/// `output.points` where it is given; else a reference file's own grid; else one that is fine for
/// the problem's scales.
problem::Grid output_grid(const stage::RunContext& context, const reference::ReferenceFile* file);

/// The grid at every `stride`th of some of its times.
problem::Grid at_times(problem::Grid grid, comm::Range times, compute::Index stride = 1);

/// A fine grid in space at the given times, whatever the output grid is.
problem::Grid fine_grid(const stage::RunContext& context, expr::Column times);

/// Both ends of `axis`, at times that divide those of the output grid finely.
problem::Grid trace_grid(const stage::RunContext& context, const problem::Grid& output,
                         expr::Axis axis);

}  // namespace tppinn::march
