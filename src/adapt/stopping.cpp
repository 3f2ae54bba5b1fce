#include "tppinn/adapt/stopping.hpp"

#include "tppinn/adapt/planning.hpp"

namespace tppinn::adapt {

Index check_interval(const stage::Attempt& attempt, const problem::OptimizerPlan& optimizer) {
  if (attempt.target == 0 && optimizer.steps) return 0;
  return optimizer.method == problem::Method::LevenbergMarquardt
             ? 1
             : control.first_order_check_interval;
}

StopCheck check_stop(const stage::RunContext& context, const problem::OptimizerPlan& optimizer,
                     const stage::LocalError& error, const stage::Progress& progress) {
  const stage::Attempt& attempt = progress.attempt;
  const bool is_inverse = context.problem().is_inverse();
  stage::Best best = progress.best;
  // A step that was stopped halfway is judged again on resuming, when the best may be its own.
  const bool has_gained = progress.phase_steps == 0 || best.step == progress.phase_steps ||
                          error.total() < control.progress_factor * best.error;
  // Polynomials are fitted to the end: what an unfinished fit leaves is smooth, and adds up from
  // stage to stage. A step can seem to have converged when it has not, in two cases: an unknown
  // that multiplies a field only moves once the field is there, and near rounding any damping
  // tells.
  const bool is_doubtful = is_inverse || attempt.target < 10 * control.least_local_error;
  const bool is_quick = attempt.has_polynomials() && !optimizer.steps &&
                        optimizer.method == problem::Method::LevenbergMarquardt;
  if (is_quick && progress.has_converged && !(is_doubtful && has_gained))
    return {"converged", best};
  if (error.total() <= attempt.target * (is_quick            ? control.far_within
                                         : attempt.steps > 0 ? control.soap_far_within
                                                             : 1))
    return {"tolerance", best};
  if (optimizer.steps) return {"", best};

  if (has_gained) best = {error.total(), progress.phase_steps};
  const Index checks =
      is_quick && may_resize(context) ? control.polynomials_patience : control.patience;
  if (progress.phase_steps - best.step > checks * check_interval(attempt, optimizer))
    return {"stalled", best};
  return {"", best};
}

}  // namespace tppinn::adapt
