// Chooses the grid for a ground state, and how its walls are taken. The box is first taken as
// periodic, which is right for a state that vanishes at the walls and costs least. An axis whose
// walls the state reaches then gets its images.
#include "tppinn/reference/ground_state.hpp"

#include <fmt/format.h>

#include "reference/spectral/descent.hpp"
#include "reference/spectral/run.hpp"

namespace tppinn::reference {
namespace {

constexpr Index first_points = 64;
constexpr Index most_points = Index{1} << 18;
// The upper half of the spectrum holds at most this, so the grid is fine enough to interpolate.
constexpr double resolved_in_1d = 1e-10;
constexpr double resolved_in_2d = 1e-6;
// Leaving out a wall is wrong by about the state's level there, over its peak. Where images can
// take the wall exactly little is let pass; elsewhere, a tenth of training's default tolerance.
constexpr double unfelt_with_images = 1e-8;
constexpr double unfelt_without_images = 1e-4;
// A grid that is too coarse rings everywhere, by up to about this many times its roughness.
constexpr double ringing = 10;
// Well above what the error of a resolved state gives a term that should vanish on it.
constexpr double most_flow = 1e-3;

/// Gives its parity to an axis that has none yet and whose walls the state reaches, if there is
/// one.
bool add_images(const problem::Problem& problem, const Descent& descent, const Tensor& state,
                Parities& parities) {
  const double noise = ringing * descent.roughness(state);
  for (const expr::Axis axis : problem.domain.space_axes()) {
    if (problem.domain.periodic[axis] || parities[axis].copies() > 1) continue;
    const Parity parity = parity_of(problem, axis);
    const bool has_images = parity.copies() > 1;
    const double level = descent.level_at_ends(state, axis);
    if (level <= noise + (has_images ? unfelt_with_images : unfelt_without_images)) continue;
    if (!has_images) {
      throw NotApplicable(fmt::format(
          "the state reaches the walls in {0}, with {1:.1e} of its peak; widen the domain, or let "
          "each wall have {2} = 0 or {2}_{0} = 0",
          problem.domain.names[axis], level, problem.fields.front().name));
    }
    parities[axis] = parity;
    return true;
  }
  return false;
}

expr::Table find_state(const problem::Problem& problem, double norm) {
  require_line_or_plane(problem.domain);
  const Hamiltonian hamiltonian(problem);
  const double resolved = problem.domain.dimensions() == 1 ? resolved_in_1d : resolved_in_2d;
  Parities parities{};
  expr::Table table;
  for (Index points = first_points;;) {
    if (const auto [nx, ny] = grid_points(problem.domain, points); nx * ny > most_points) {
      throw NotApplicable(
          "the state is too sharp for any grid; it may be collapsing, or the equation singular");
    }
    const Descent descent(problem.domain, hamiltonian, points, parities, norm);
    const Tensor state =
        descent.relax(points == first_points ? descent.bump() : descent.start_from(table));
    if (add_images(problem, descent, state, parities)) {
      points = first_points;
      continue;
    }
    table = descent.tabulate(state);
    points *= 2;
    if (descent.roughness(state) >= resolved) continue;
    if (descent.flow(state) <= most_flow) return table;
    throw NotApplicable(
        "a term with i times a first derivative makes the state flow, so it is not real");
  }
}

}  // namespace

const problem::Problem& with_ground_states(problem::Problem& problem) {
  for (const problem::GroundState& wanted : problem.ground_states) {
    try {
      *wanted.table = find_state(problem, wanted.norm);
    } catch (const NotApplicable& why) {
      throw InputError(fmt::format("{}: ground_state({}) cannot be found: {}", wanted.origin,
                                   wanted.norm, why.what()));
    }
  }
  return problem;
}

}  // namespace tppinn::reference
