#include "tppinn/march/stage.hpp"

#include <ATen/ops/zeros.h>

#include <numeric>

#include "tppinn/compute/random.hpp"
#include "tppinn/network/initialization.hpp"

namespace tppinn::march {
namespace {

// What each of a stage's random keys is for.
enum KeyUse : std::uint8_t { ForWeights, ForHandoff, ForPoints, ForChecks };

// With fewer, each step fits its own points and the error levels off higher.
constexpr Index rows_per_parameter = 3;
constexpr Index fewest_check_points = 1024;
constexpr Index most_check_points = 32768;
// Beyond this, the points of a first-order optimiser no longer grow with its network.
constexpr Index most_default_points = 50000;

}  // namespace

StageDesign::StageDesign(const Setting& setting, const Attempt& attempt) {
  const problem::StagePlan& plan = setting.config.training.stage(attempt.stage);
  const problem::Problem& problem = setting.problem();
  architecture.hidden = attempt.hidden;
  architecture.activation = plan.activation;
  architecture.chart.amplitudes.assign(problem.components(), 1);
  architecture.chart.box = problem.domain.box;
  architecture.chart.box[expr::T] = attempt.time;
  if (plan.exact_periodicity) architecture.chart.periodic = problem.domain.periodic;
  optimizers = plan.optimizers.empty() ? std::vector<problem::OptimizerPlan>(1) : plan.optimizers;

  const Index per_component = architecture.parameter_count() / problem.components();
  const bool is_2d = problem.domain.space_axes().size() == 2;
  const auto fitting = [](Index count, Index least) {
    return compute::round_up(std::clamp(count, least, most_default_points), 2 * compute::granule);
  };
  interior_points = plan.points.interior.value_or(fitting(rows_per_parameter * per_component, 512));
  initial_points = plan.points.initial.value_or(fitting(per_component / (is_2d ? 1 : 3), 256));
  boundary_points = plan.points.boundary.value_or(is_2d ? fitting(per_component / 4, 256) : 64);
}

Stage::Stage(const Setting& setting, const Attempt& attempt,
             const std::optional<network::Model>& previous, loss::Observer observer)
    : setting_(&setting),
      plan_(&setting.config.training.stage(attempt.stage)),
      attempt_(attempt),
      observer_(std::move(observer)),
      design_(setting, attempt),
      handoff_(hand_off(setting, previous,
                        {attempt.time.lower, design_.initial_points, plan_->adaptive_sampling,
                         key(ForHandoff)})) {
  network::Architecture& architecture = design_.architecture;
  if (!plan_->xavier) architecture.chart.amplitudes = handoff_.amplitudes;
  if (plan_->adaptive_slopes) slopes_.emplace(architecture);
  if (plan_->weight_penalty > 0) {
    is_weight_ = at::zeros({architecture.parameter_count()}, setting.device().options());
    for (const network::Layer& layer : architecture.layers())
      layer.of(is_weight_).slice(1, 0, -1).fill_(1);
  }

  BlockPlan blocks{.time = attempt.time,
                   .interior_points = design_.interior_points,
                   .boundary_points = design_.boundary_points,
                   .key = key(ForPoints),
                   .follows_residual = plan_->adaptive_sampling,
                   .exact_periodicity = plan_->exact_periodicity,
                   .weights = plan_->weights};
  blocks_ = make_blocks(setting, handoff_, handoff_.points, blocks, graph_);
  use_fixed_points();

  blocks.interior_points =
      std::clamp(blocks.interior_points, fewest_check_points, most_check_points);
  blocks.key = key(ForChecks);
  blocks.follows_residual = true;
  blocks.weights.reset();
  check_ = loss::Loss::create(setting.placement, architecture,
                              make_blocks(setting, handoff_, handoff_.check_points, blocks, graph_),
                              at::kDouble, observer_);
}

std::uint64_t Stage::key(int use) const {
  std::uint64_t key = setting_->config.training.seed;
  for (const Index part : {attempt_.stage, Index{attempt_.retries}, Index{use}})
    key = compute::derive_key(key, part);
  return key;
}

Tensor Stage::first_trained(const std::optional<network::Model>& donor) const {
  const network::Architecture& architecture = design_.architecture;
  const problem::Scales& scales = setting_->scales;
  Tensor parameters = plan_->xavier
                          ? network::xavier_parameters(architecture, key(ForWeights))
                          : network::fitted_parameters(
                                architecture, {scales.length(expr::X), scales.length(expr::Y), 0},
                                handoff_.points.narrow(0, 0, expr::axis_count), key(ForWeights));
  if (donor && plan_->warm_start && network::can_inherit(architecture, donor->architecture)) {
    network::inherit(architecture, parameters, *donor);
  }
  setting_->ranks().broadcast(parameters);
  parameters = parameters.to(setting_->device().options());
  return slopes_ ? slopes_->extend(parameters) : parameters;
}

network::Model Stage::model(const Tensor& trained) const {
  return {design_.architecture, fold(trained)};
}

void Stage::use_fixed_points() {
  loss_.reset();
  loss_ = loss::Loss::create(setting_->placement, design_.architecture, blocks_,
                             plan_->single_precision ? at::kFloat : at::kDouble, observer_);
}

void Stage::resample(const Tensor& trained, Index step) {
  loss_->resample(fold(trained), step + 1);
}

double Stage::local_error(const Tensor& trained) {
  const Tensor parameters = fold(trained);
  check_->resample(parameters, 0);
  return std::sqrt(check_->value(parameters).total());
}

Tensor Stage::fold(const Tensor& trained) const {
  return slopes_ ? slopes_->fold(trained) : trained;
}

Tensor Stage::pull_back(const Tensor& trained, const Tensor& by_parameters) const {
  return slopes_ ? slopes_->pull_back(trained, by_parameters.unsqueeze(1)).squeeze(1)
                 : by_parameters;
}

optimize::Evaluation Stage::with_penalties(const Tensor& trained, const loss::Sums& sums) const {
  optimize::Evaluation result{.terms = {sums.terms[0], sums.terms[1], sums.terms[2], 0, 0},
                              .gram = sums.gram};
  const bool has_gradient = sums.projection.numel() > 0;
  if (has_gradient) result.gradient = pull_back(trained, sums.projection.mul_(2));
  if (sums.gram.defined() && slopes_) {
    const Tensor symmetric = sums.gram.tril().add_(sums.gram.tril(-1).t());
    result.gram = slopes_->pull_back(trained, slopes_->pull_back(trained, symmetric).t());
  }

  if (const double alpha = plan_->weight_penalty; alpha > 0) {
    const Index count = is_weight_.numel();
    const Tensor weights = trained.narrow(0, 0, count).mul(is_weight_);
    result.terms[3] = setting_->ranks().agree(alpha / 2 * weights.dot(weights).item<double>());
    if (has_gradient) result.gradient.narrow(0, 0, count).add_(weights, alpha);
    if (result.gram.defined())
      result.gram.diagonal().narrow(0, 0, count).add_(is_weight_, alpha / 2);
  }
  if (const double beta = plan_->slope_recovery; beta > 0 && slopes_) {
    const auto [term, slope] = slopes_->recovery(trained);
    result.terms[4] = setting_->ranks().agree(beta * term.item<double>());
    if (has_gradient) result.gradient.add_(slope, beta);
  }
  result.loss = std::accumulate(result.terms.begin(), result.terms.end(), 0.0);
  return result;
}

optimize::Evaluation Stage::value(const Tensor& trained) {
  return with_penalties(trained, loss_->value(fold(trained)));
}

optimize::Evaluation Stage::gradient(const Tensor& trained) {
  return with_penalties(trained, loss_->gradient(fold(trained)));
}

optimize::Evaluation Stage::normal_equations(const Tensor& trained) {
  return with_penalties(trained, loss_->normal_equations(fold(trained)));
}

Tensor Stage::bend(const Tensor& trained, const Tensor& direction) {
  return pull_back(trained, loss_->bend(fold(trained), fold(trained.add(direction)),
                                        fold(trained.sub(direction))));
}

}  // namespace tppinn::march
