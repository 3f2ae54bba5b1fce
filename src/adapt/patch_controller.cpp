#include <numeric>

#include "adapt/controllers.hpp"
#include "tppinn/adapt/planning.hpp"
#include "tppinn/stage/ansatz.hpp"

namespace tppinn::adapt {

Proposal recut(const stage::RunContext& context, stage::ControllerState state, const Report& report,
               double goal, Outcome outcome) {
  const stage::Attempt& attempt = report.attempt;
  const ErrorIndicators& indicators = report.indicators;
  const problem::Domain& domain = context.domain();
  network::Partition partition{domain.box, attempt.cuts};
  partition.box[expr::T] = attempt.time;
  ErrorIndicators pieces = pieces_for(indicators, goal, outcome);
  // A shock that is not yet resolved biases the unknowns, and so spoils the fit at all times.
  const auto sum = [&](expr::Axis axis) {
    return std::reduce(indicators[axis].begin(), indicators[axis].end());
  };
  if (context.problem().is_inverse() && outcome == Outcome::Stubborn &&
      sum(expr::T) < sum(expr::X) / 2) {
    std::ranges::fill(pieces[expr::T], 1);
  }
  network::Partition next = partition;
  for (const expr::Axis axis : expr::all_axes) {
    if (may_cut(context, attempt, axis)) {
      next.cuts[axis] = cuts_for(partition.edges(axis), pieces[axis], domain.periodic[axis],
                                 axis == expr::T ? 1 : 2);
      if (axis != expr::T && domain.dimensions() > 1 && stage::is_batched(context, attempt))
        next.cuts[axis] = even_if_cheap(partition.edges(axis), pieces[axis], next.cuts[axis]);
    }
  }
  if (next.count() > std::max(partition.count(), stage::most_patches(context, attempt)))
    next = partition;
  state.cuts = next.cuts;
  if (may_resize(context)) state.length /= pieces[expr::T].front();
  const bool is_finer =
      state.length < 0.95 * attempt.time.length() || next.count() > partition.count();
  return {std::move(state), is_finer};
}

Proposal adapt_patches(const stage::RunContext& context, stage::ControllerState state,
                       const Report& report, double goal, Outcome outcome) {
  Proposal proposal = recut(context, std::move(state), report, goal, outcome);
  if (!may_resize(context)) return proposal;

  const double length = report.attempt.time.length();
  double& next = proposal.state.length;
  // At the floor, the error says nothing of the length, which the retries have made very short.
  if (outcome == Outcome::Met && proposal.state.floor >= report.attempt.target) {
    next = length * control.stretch;
    return proposal;
  }
  // Gauss-Newton starts from fields that stand still, and is slow if they move far.
  const bool is_slow = report.steps > control.polynomials_patience;
  if (is_slow || report.attempt.retries > 0) next = std::min(next, length);
  if (outcome == Outcome::Met || (outcome == Outcome::Missed && !is_slow)) return proposal;
  // A stage that is too long can look like patches that are too wide, until cutting them fails.
  next = std::min(next, length / control.stretch);
  proposal.can_do_more = true;
  return proposal;
}

}  // namespace tppinn::adapt
