// The parts of the domain on which something holds.
#pragma once

#include "tppinn/expr/jumps.hpp"
#include "tppinn/problem/problem.hpp"

namespace tppinn::problem {

/// One end of an axis. The lower end of t is where the initial data hold.
inline Box face_of(const Domain& domain, expr::Axis axis, bool is_upper) {
  Box box = domain.box;
  Interval& side = box[axis];
  side.lower = side.upper = is_upper ? side.upper : side.lower;
  return box;
}

inline expr::Region region_of(const Box& box) {
  expr::Region region;
  for (const expr::Axis axis : expr::all_axes) region[axis] = {box[axis].lower, box[axis].upper};
  return region;
}

}  // namespace tppinn::problem
