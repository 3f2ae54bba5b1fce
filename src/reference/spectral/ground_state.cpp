// Chooses the grid for a ground state, and how its walls are taken. The box is first taken as
// periodic, which is right for a state that vanishes at the walls and costs least. An axis whose
// walls the state reaches then gets its images.
#include "tppinn/reference/ground_state.hpp"

#include <fmt/ranges.h>

#include "reference/spectral/descent.hpp"
#include "tppinn/reference/spectral.hpp"

namespace tppinn::reference {
namespace {

struct Effort {
  Index first_points, most_points;
  /// A grid is fine enough once the spectrum beyond this part of it holds less than `resolved`.
  double upper_part, resolved;
  double converged;  ///< a step's relative change
};
// By the number of space coordinates. On a line and in a plane, the grid can be interpolated as it
// is.
constexpr std::array<Effort, 3> efforts{{{64, 1 << 18, 0.5, 1e-10, 1e-11},
                                         {64, 1 << 18, 0.5, 1e-6, 1e-11},
                                         {48, 1 << 23, 0.75, 2e-5, 2e-8}}};
// Leaving out a wall is wrong by about the state's level there, over its peak. Where images can
// take the wall exactly little is let pass; elsewhere, a tenth of training's default tolerance.
constexpr double unfelt_with_images = 1e-8;
constexpr double unfelt_without_images = 1e-4;
// A grid that is too coarse rings everywhere, by up to about this many times its roughness.
constexpr double ringing = 10;
// Well above what the error of a resolved state gives a term that should vanish on it.
constexpr double most_flow = 1e-3;
// Of its mean: a state that varies by less has spread evenly.
constexpr double evenness = 3e-2;

/// Gives its parity to an axis that has none yet and whose walls the state reaches, if there is
/// one.
bool add_images(const problem::Problem& problem, bool is_vortex, const Descent& descent,
                const Tensor& state, double roughness, Parities& parities) {
  for (const expr::Axis axis : problem.domain.space_axes()) {
    if (is_vortex && axis != expr::Z) {
      if (descent.level_at_ends(state, axis) <= (ringing * roughness) + unfelt_without_images)
        continue;
      throw NotApplicable(
          "the vortex reaches the ends of the box; widen it, or raise the norm if it is not bound");
    }
    if (problem.domain.periodic[axis] || parities[axis].copies() > 1) continue;
    const Parity parity = parity_of(problem, axis);
    const bool has_images = parity.copies() > 1;
    const double level = descent.level_at_ends(state, axis);
    if (level <= (ringing * roughness) + (has_images ? unfelt_with_images : unfelt_without_images))
      continue;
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

/// Whether the state has spread evenly though the fields attract, so that its energy is below
/// zero. Where they only repel, or do nothing, the even state is the one that is meant.
bool has_evaporated(const Descent& descent, const Tensor& state) {
  const Tensor means = state.mean(1, true).expand_as(state);
  if (state.sub(means).norm(2, {1}).gt(means.norm(2, {1}).mul(evenness)).any().item<bool>())
    return false;
  const auto mean_mu = [&](double factor) {
    return compute::to_tensor(descent.chemical_potentials(state.mul(factor)))
               .mean()
               .item<double>() /
           (factor * factor);
  };
  // A thinner gas has a higher chemical potential only if the fields attract. A power of two leaves
  // a linear equation's as it is, to the last bit.
  return mean_mu(0.125) > mean_mu(1) + (1e-9 * std::abs(mean_mu(1)));
}

/// The largest part of the box that is square across z, about a vortex's axis.
problem::Domain square_about(const std::array<double, 3>& centre, problem::Domain domain) {
  double half = INFINITY;
  for (const expr::Axis axis : {expr::X, expr::Y})
    half = std::min(
        {half, centre[axis] - domain.box[axis].lower, domain.box[axis].upper - centre[axis]});
  if (half <= 0) throw NotApplicable("the bottom of the trap is at an end of the box");
  for (const expr::Axis axis : {expr::X, expr::Y}) {
    if (2 * half < domain.box[axis].length()) domain.periodic[axis] = false;
    domain.box[axis] = {centre[axis] - half, centre[axis] + half};
  }
  return domain;
}

void find_state(const problem::Problem& problem, problem::GroundState& wanted) {
  problem::Domain domain = problem.domain;
  require_space(domain);
  const Hamiltonian hamiltonian(problem, wanted);
  const Effort& effort = efforts.at(domain.dimensions() - 1);
  Parities parities{};
  const bool is_vortex = hamiltonian.parts.size() > hamiltonian.species.size();
  if (is_vortex)
    domain =
        square_about(Descent(domain, hamiltonian, effort.first_points, parities).centre(), domain);
  std::optional<Descent> coarser;
  Tensor state;
  for (Index points = effort.first_points;;) {
    if (total(grid_points(domain, points)) > effort.most_points) {
      throw NotApplicable(
          "the state is too sharp for any grid; it may be collapsing, or the equation singular");
    }
    Descent descent(domain, hamiltonian, points, parities);
    state = coarser ? descent.start_from(*coarser, state) : descent.bump();
    // A grid that is too coarse only has to bring the state near.
    const auto roughness = [&] { return descent.roughness(state, effort.upper_part); };
    const double roughly = std::max(effort.converged, effort.resolved / 2);
    state = descent.relax(state, roughly);
    if (has_evaporated(descent, state)) state = descent.from_larger_norms(roughly);
    if (add_images(problem, is_vortex, descent, state, roughness(), parities)) {
      points = effort.first_points;
      coarser.reset();
      continue;
    }
    if (has_evaporated(descent, state)) {
      throw NotApplicable(
          "there is no bound state at this norm, and the gas spreads evenly over the box; "
          "raise the norm, add a trap, or widen a box that the droplet's tails reach across");
    }
    if (roughness() >= effort.resolved) {
      points = finer(domain, points);
      coarser = std::move(descent);
      continue;
    }
    state = descent.relax(state, effort.converged);
    if (descent.flow(state) > most_flow) {
      throw NotApplicable(
          is_vortex
              ? "the trap is not round about the vortex, so it does not stand still"
              : "a term with i times a first derivative makes the state flow, so it is not real");
    }
    std::vector<expr::Table> tables = descent.tabulate(state);
    for (std::size_t n = 0; n < tables.size(); ++n)
      *wanted.tables[hamiltonian.parts[n].component] = std::move(tables[n]);
    wanted.chemical_potentials = descent.chemical_potentials(state);
    wanted.energy = descent.energy(state);
    return;
  }
}

}  // namespace

const problem::Problem& with_ground_states(problem::Problem& problem) {
  for (problem::GroundState& wanted : problem.ground_states) {
    try {
      find_state(problem, wanted);
    } catch (const NotApplicable& why) {
      throw InputError(
          fmt::format("{}: {} cannot be found: {}", wanted.origin, wanted.name(), why.what()));
    }
  }
  return problem;
}

}  // namespace tppinn::reference
