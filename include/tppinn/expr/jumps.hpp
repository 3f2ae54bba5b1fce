// Where an expression jumps. If f jumps by [f] across the surface g = 0, its derivative is
//
//     f' = (the derivative on either side) + [f] g' delta(g),
//
// and calculus.hpp gives only the first term. That is all of it where [f] or g' is zero.
#pragma once

#include <functional>
#include <string>

#include "tppinn/expr/graph.hpp"

namespace tppinn::expr {

/// The bounds of each coordinate. They are equal along the normal of a face.
using Region = std::array<std::pair<double, double>, axis_count>;

/// The switches of an expression are the g at whose changes of sign it may jump, such as the
/// arguments of `step` and `abs`. Returns those that `is_wanted` holds for.
std::vector<Real> switches_in(Real expression, const std::function<bool(Real)>& is_wanted);

/// A place where the expression jumps across one of `switches`, in words: "at x = 0.5". The
/// coordinates stay inside the region, and fields and unknowns take any value. It is a search along
/// a fixed sequence of lines, so every rank finds the same.
std::optional<std::string> find_jump(Real expression, const std::vector<Real>& switches,
                                     const Region& region);

inline constexpr const char* how_to_smooth =
    "smooth it over a small width w, with (1 + tanh(s/w))/2 for step(s), or sqrt(s^2 + w^2) for "
    "abs(s)";

/// Why a derivative across a jump at this place is refused, and the way out.
std::string dropped_delta(const std::string& place);

}  // namespace tppinn::expr
