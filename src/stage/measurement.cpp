#include "tppinn/stage/measurement.hpp"

#include <ATen/ops/pad.h>
#include <ATen/ops/zeros.h>

#include "tppinn/chebyshev/norms.hpp"
#include "tppinn/chebyshev/projection.hpp"
#include "tppinn/network/evaluate.hpp"
#include "tppinn/network/polynomials.hpp"

namespace tppinn::stage {
namespace {

using chebyshev::Mesh;
using chebyshev::Norms;

// Of a step's own gain. The local error only sizes the next attempt. What the whole one lacks is
// lacking in every later slab too.
constexpr double local_roughness = 1e-2;
constexpr double whole_roughness = 1e-3;
// The most that the finer solution's squared error is taken to be, in squared local errors. A
// residual that a step cannot lower at all is rounding.
constexpr double most_unresolved = 9;
// Of a field's mean: the least error that can be asked for.
constexpr double rounding = 1e-12;
// Errors along time have one sign, and add up from slab to slab, as those across space do not.
constexpr double weight_of_time = 4;
// Of the companion's squared error: what is left once its error field is taken from it.
constexpr double left_by_correction = 0.1;

Norms norms_of(const problem::Problem& problem, const Mesh& mesh) {
  std::vector<int> floating;
  for (int c = 0; c < problem.components(); ++c) {
    if (problem.time_orders[c] == 0 && problem.floats(problem.field_of(c))) floating.push_back(c);
  }
  return {mesh, floating};
}

/// By component: one over its field's squared size, as the root has it.
Tensor weights_of(const RunContext& context, const std::vector<double>& sizes) {
  const problem::Problem& problem = context.problem();
  std::vector<double> weights;
  for (std::size_t n = 0; n < sizes.size(); ++n)
    weights.insert(weights.end(), problem.fields[n].width(), std::pow(sizes[n], -2));
  Tensor agreed = compute::to_tensor(weights);
  context.ranks().broadcast(agreed);
  return agreed;
}

/// Fills in the errors, and the middle of the patch in which they are densest.
void record_errors(const Mesh& mesh, const Norms& norms, const Tensor& field, const Tensor& weights,
                   Measurement& measurement) {
  const Tensor squares = norms.squares(norms.series(field));
  measurement.errors = compute::to_vector(norms.total(squares));
  const Tensor all = at::zeros({mesh.partition.count()}, at::kDouble);
  all.narrow(0, mesh.mine.first, mesh.mine.count).copy_(squares.mv(weights));
  mesh.placement.ranks.sum(all);
  std::vector<double> densities = compute::to_vector(all);
  for (Index patch = 0; patch < mesh.partition.count(); ++patch)
    densities[patch] /= mesh.share(patch, {});
  const Index worst = std::ranges::max_element(densities) - densities.begin();
  std::ranges::transform(mesh.partition.box_of(worst), measurement.place.begin(),
                         &Interval::middle);
}

/// [patches, axes]: in what proportion the loss would grow if a patch lost its last terms along
/// each axis. The terms that it lacks are their like, so this tells whence its residual comes.
Tensor residual_directions(const FittedSlab& fit) {
  const Mesh& mesh = fit.slab.mesh();
  const Tensor tails = at::zeros({mesh.mine.count, expr::axis_count}, fit.coefficients.options());
  for (const expr::Axis axis : mesh.axes()) {
    const Tensor mask = compute::to_tensor(chebyshev::tail_along(mesh.terms, axis))
                            .repeat(std::ssize(mesh.amplitudes));
    const Tensor tail = fit.coefficients.mul(
        at::pad(mask, {0, mesh.width() - mesh.size()}).to(fit.coefficients.options()));
    tails.select(1, axis).copy_(fit.solver.product(tail).mul_(tail).sum(1).abs_());
  }
  Tensor directions = tails.cpu();
  directions.select(1, expr::T).mul_(weight_of_time);
  return directions.div_(directions.sum(1, true)).nan_to_num_(0);
}

/// [finer terms, axes]: for each term that the fit lacks, a one at the axis that it lies most
/// along.
Tensor new_directions(const Mesh& fitted, const Mesh& finer) {
  const expr::MultiIndex highest = network::highest_of(fitted.terms);
  std::vector<std::vector<double>> rows;
  for (const expr::MultiIndex& term : finer.terms) {
    const auto reach = [&](expr::Axis axis) { return term[axis] / (highest[axis] + 0.5); };
    rows.emplace_back(expr::axis_count)[std::ranges::max(expr::all_axes, {}, reach)] = 1;
  }
  return compute::to_tensor(rows).index_fill_(0, chebyshev::positions(fitted.terms, finer.terms),
                                              0);
}

}  // namespace

StateSampler inherited_error(const RunContext& context,
                             const std::optional<network::Model>& previous, const Shadow& shadow) {
  if (!shadow.error || !previous) return {};
  return [&](const std::vector<expr::Symbol>& symbols, const Tensor& points) {
    Tensor error = sample_state(context, shadow.error, symbols, points);
    if (shadow.companion) {
      error.add_(sample_state(context, shadow.companion, symbols, points)
                     .sub_(sample_state(context, previous, symbols, points)));
    }
    return error;
  };
}

double gain_that_matters(const Attempt& attempt) {
  constexpr double share = 0.02;
  return attempt.target > 0 ? share * attempt.target * attempt.target : INFINITY;
}

SlabError measure_error(const RunContext& context, const Attempt& attempt, const FittedSlab& fit,
                        const Slab& finer, const StateSampler& inherited,
                        const std::function<void()>& poll) {
  const Mesh& mesh = finer.mesh();
  chebyshev::LeastSquares problem = finer.problem();
  chebyshev::GaussNewton solver(problem, poll);
  const Tensor fitted = chebyshev::embed(fit.coefficients, fit.slab.mesh(), mesh);
  // Only the last step has to find all that matters.
  const double matter = gain_that_matters(attempt);
  const chebyshev::Correction local =
      solver.correct(fitted, local_roughness, 0, inherited ? INFINITY : matter);
  SlabError found{.measurement = {.span = mesh.partition.box[expr::T].length()},
                  .field = local.change,
                  .indicators = {}};
  double left = local.left();
  if (inherited) {
    const auto at = [&](const std::vector<expr::Symbol>& symbols) {
      return [&inherited, symbols](const Tensor& points) { return inherited(symbols, points); };
    };
    problem.shift_start(at(finer.state()));
    const Tensor guess =
        chebyshev::continue_state(mesh, at(context.problem().values())).add_(local.change);
    const chebyshev::Correction whole =
        solver.correct(fitted.add(guess), whole_roughness, local.gain, matter);
    found.field = guess.add(whole.change);
    left = whole.left();
  }

  const Norms norms = norms_of(context.problem(), mesh);
  Measurement& measurement = found.measurement;
  const Tensor fields = norms.series(fitted);
  const Tensor means = norms.means(fields);
  fields.select(2, 0).sub_(means);
  measurement.means = compute::to_vector(means);
  measurement.variances = compute::to_vector(norms.total(norms.squares(fields)));
  const Tensor weights = weights_of(context, sizes_of(context, measurement, attempt.least_sizes));
  record_errors(mesh, norms, found.field, weights, measurement);

  const auto unresolved = [&](double loss) {
    return loss < most_unresolved * local.gain ? loss / local.gain : most_unresolved;
  };
  const Tensor squares = norms.squares_by_term(norms.series(local.change));
  measurement.unresolved = compute::to_vector(norms.total(squares.sum(2)).mul_(unresolved(left)));
  if (!std::isfinite(local.before.loss() + left))
    std::ranges::fill(measurement.errors, std::nan(""));

  // An error in the new terms was made where it lies. One in the old terms has spread from wherever
  // the residual is.
  const Tensor relative = weights.matmul(squares).mul_(1 + unresolved(local.left()));
  found.indicators = relative.mm(new_directions(fit.slab.mesh(), mesh));
  const Tensor spread =
      norms.total(relative.sum(1, true).sub_(found.indicators.sum(1, true))).abs_();
  const Tensor sources = local.before.squares.cpu().div(local.before.loss()).nan_to_num_(0);
  found.indicators.addcmul_(residual_directions(fit), sources.unsqueeze(1), spread.item<double>());
  return found;
}

Measurement compare(const RunContext& context, const network::Model& model, const Shadow& shadow) {
  const Measurement& own = shadow.progress.experience.ledger.latest;
  if (!shadow.error) return own;
  const network::Architecture& finer = shadow.error->architecture;
  const Mesh mesh(context.placement, finer.partition(), context.domain().periodic, finer.degrees,
                  finer.chart.amplitudes);
  const std::optional<network::Model> judged = model;
  const StateSampler error = inherited_error(context, judged, shadow);
  const Tensor field = chebyshev::project(
      mesh, [&](const Tensor& points) { return error(context.problem().values(), points); });

  Measurement measurement = own;
  record_errors(mesh, norms_of(context.problem(), mesh), field,
                weights_of(context, sizes_of(context, own)), measurement);
  for (std::size_t c = 0; c < own.errors.size(); ++c) {
    measurement.errors[c] += own.unresolved[c] + (left_by_correction * own.errors[c]);
    measurement.unresolved[c] = 0;
  }
  return measurement;
}

std::vector<double> by_field(const problem::Problem& problem, const std::vector<double>& squares) {
  std::vector<double> roots;
  for (const problem::Field& field : problem.fields) {
    const auto first = squares.begin() + field.component;
    roots.push_back(squares.empty() ? 0 : std::sqrt(std::reduce(first, first + field.width())));
  }
  return roots;
}

std::vector<double> sizes_of(const RunContext& context, const Measurement& measurement,
                             const std::vector<double>& least) {
  std::vector<double> squares = measurement.variances;
  for (std::size_t c = 0; c < squares.size(); ++c)
    squares[c] +=
        std::pow(std::min(rounding / context.tolerance(), 1e-3) * measurement.means[c], 2);
  std::vector<double> sizes = by_field(context.problem(), squares);
  for (std::size_t n = 0; n < least.size(); ++n) sizes[n] = std::max(sizes[n], least[n]);
  return sizes;
}

}  // namespace tppinn::stage
