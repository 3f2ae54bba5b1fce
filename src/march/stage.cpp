#include "tppinn/march/stage.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/ones_like.h>
#include <ATen/ops/zeros.h>

#include <numeric>

#include "tppinn/compute/random.hpp"
#include "tppinn/network/evaluate.hpp"
#include "tppinn/network/initialization.hpp"
#include "tppinn/network/polynomials.hpp"

namespace tppinn::march {
namespace {

// What each of a stage's random keys is for.
enum KeyUse : std::uint8_t { ForWeights, ForHandoff, ForPoints, ForChecks };

// With fewer, each step fits its own points and the error levels off higher.
constexpr Index rows_per_parameter = 3;
constexpr Index rows_per_coefficient = 2;
// Their shares of the damping, where there are polynomials.
constexpr double polynomials_damping = 1e-6;
constexpr double unknowns_damping = 1e-3;
// Fields that are nearly zero all through a stage count as this much of what was expected.
constexpr double least_size = 1e-3;
constexpr Index points_to_show = 256;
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
  architecture.chart.unknown_scales = setting.scales.unknowns();
  for (const Index unknown : attempt.inference.zeros)
    architecture.chart.unknown_scales[unknown] = 0;
  architecture.cuts = attempt.cuts;
  architecture.degrees = network::degrees_within(attempt.degree);
  for (const expr::Axis axis : problem.domain.space_axes()) {
    architecture.chart.periodic[axis] = problem.domain.periodic[axis] && plan.exact_periodicity &&
                                        attempt.cuts[axis].empty() && architecture.degrees.empty();
  }
  optimizers = plan.optimizers.empty() ? std::vector<problem::OptimizerPlan>(1) : plan.optimizers;

  const network::Partition partition = architecture.partition();
  const Index per_component = architecture.network_size() / problem.components();
  const bool is_2d = problem.domain.space_axes().size() == 2;
  // A network that covers the whole domain has all of its detail to find.
  const Index fewest = partition.stride(expr::T) == 1 && architecture.degrees.empty() ? 256 : 32;
  const auto fitting = [](Index count, Index least) {
    return compute::round_up(std::clamp(count, least, most_default_points), compute::granule);
  };
  const Index along_an_end =
      partition.count() / (is_2d ? std::min(partition.count(expr::X), partition.count(expr::Y))
                                 : partition.count(expr::X));
  interior_points = plan.points.interior.value_or(
      partition.count() *
      fitting((architecture.degrees.empty() ? rows_per_parameter : rows_per_coefficient) *
                  per_component,
              2 * fewest));
  initial_points = plan.points.initial.value_or(
      partition.stride(expr::T) *
      fitting(architecture.degrees.empty()
                  ? per_component / (is_2d ? 1 : 3)
                  : 2 * std::ssize(architecture.degrees) / (attempt.degree[expr::T] + 1),
              fewest));
  boundary_points = plan.points.boundary.value_or(
      along_an_end * (is_2d ? fitting(per_component / 4, fewest) : 64));
}

Stage::Stage(const Setting& setting, const Attempt& attempt,
             const std::optional<network::Model>& previous, loss::Observer observer)
    : setting_(&setting),
      plan_(&setting.config.training.stage(attempt.stage)),
      attempt_(attempt),
      observer_(std::move(observer)),
      design_(setting, attempt),
      handoff_(hand_off(setting, previous,
                        {design_.architecture, design_.initial_points, plan_->adaptive_sampling,
                         key(ForHandoff)})) {
  network::Architecture& architecture = design_.architecture;
  if (!plan_->xavier) architecture.chart.amplitudes = handoff_.amplitudes;
  if (plan_->adaptive_slopes) slopes_.emplace(architecture);
  if (plan_->weight_penalty > 0) {
    is_weight_ = at::zeros({architecture.parameter_count()}, setting.device().options());
    const Tensor networks = architecture.networks(is_weight_);
    for (const network::Layer& layer : architecture.layers())
      layer.of(networks[0]).slice(1, 0, -1).fill_(1);
    networks.slice(0, 1).copy_(networks[0]);
  }

  BlockPlan blocks = block_plan();
  blocks_ = make_blocks(setting, handoff_, handoff_.points, blocks, graph_);
  loss_ = loss::Loss::create(setting.placement, architecture, blocks_,
                             plan_->single_precision ? at::kFloat : at::kDouble, observer_);

  blocks.interior_points = std::clamp(blocks.interior_points, fewest_check_points,
                                      most_check_points * architecture.partition().count());
  blocks.key = key(ForChecks);
  blocks.follows_residual = true;
  blocks.weights.reset();
  check_ = loss::Loss::create(setting.placement, architecture,
                              make_blocks(setting, handoff_, handoff_.check_points, blocks, graph_),
                              at::kDouble, observer_);
}

BlockPlan Stage::block_plan() const {
  return {.architecture = design_.architecture,
          .interior_points = design_.interior_points,
          .boundary_points = design_.boundary_points,
          .data_weight = attempt_.inference.data_weight,
          .key = key(ForPoints),
          .follows_residual = plan_->adaptive_sampling,
          .weights = plan_->weights};
}

// With all weights at zero the output is zero, and the residual is the change alone.
Tensor Stage::pull_of(const network::Model& change) {
  const Tensor rows = handoff_.points.clone();
  rows.slice(0, compute::PointData)
      .copy_(network::evaluate(setting_->device(), change, handoff_.symbols,
                               rows.narrow(0, 0, expr::axis_count)));
  const network::Architecture& architecture = design_.architecture;
  return loss::Loss::create(setting_->placement, architecture,
                            initial_blocks(*setting_, handoff_, rows, block_plan(), graph_),
                            at::kDouble, observer_)
      ->gradient(at::zeros({architecture.parameter_count()}, setting_->device().options()))
      .projection.mul_(2);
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
  if (!architecture.degrees.empty() && plan_->warm_start) {
    network::project(architecture, parameters,
                     [&](const Tensor& points) { return held_fields(*setting_, donor, points); });
  } else if (donor && plan_->warm_start &&
             network::can_inherit(architecture, donor->architecture)) {
    network::inherit(architecture, parameters, *donor);
  }
  const std::vector<double>& unknown_scales = architecture.chart.unknown_scales;
  for (Index n = 0; n < std::ssize(unknown_scales); ++n) {
    const double value = donor ? donor->unknown_values()[n] : setting_->problem().unknowns[n].guess;
    if (unknown_scales[n] > 0)
      architecture.unknowns().of(parameters)[n].fill_(value / unknown_scales[n]);
  }
  setting_->ranks().broadcast(parameters);
  parameters = parameters.to(setting_->device().options());
  return slopes_ ? slopes_->extend(parameters) : parameters;
}

network::Model Stage::model(const Tensor& trained) const {
  return {design_.architecture, fold(trained)};
}

void Stage::use_fixed_points() { loss_->rewind(); }

void Stage::resample(const Tensor& trained, Index step) {
  loss_->resample(fold(trained), step + 1);
}

LocalError Stage::local_error(const Tensor& trained) {
  const Tensor parameters = fold(trained);
  check_->resample(parameters, 0);
  const loss::Sums sums = check_->value(parameters);

  // The residuals were scaled to the fields at the start, which may have been about to grow, or
  // passing through zero. Polynomials tell their size over the stage at no cost.
  double size = handoff_.size;
  if (!design_.architecture.degrees.empty()) {
    size = std::max(least_size * size,
                    setting_->ranks().agree(network::size_of_polynomials(model(trained))));
  }
  size = std::max(size, attempt_.least_size);
  const double scale = std::pow(handoff_.size / size, 2);
  const double misfit = sums.terms[static_cast<int>(loss::Term::Observations)];
  LocalError error{std::sqrt(scale * (sums.total() - misfit)), std::sqrt(scale * misfit),
                   sums.by_patch, size};
  for (double& square : error.squares) square *= scale;
  return error;
}

std::map<std::string, Tensor> Stage::some_points() const {
  const Index patches = design_.architecture.partition().count();
  std::map<std::string, std::vector<Tensor>> by_term;
  for (const loss::ResidualBlock& block : blocks_) {
    if (block.sites.other != block.sites.patch) continue;
    const Index count = std::min(block.point_count(), compute::ceil_div(points_to_show, patches));
    Tensor rows;
    if (const auto* stored = std::get_if<loss::StoredPoints>(&block.points)) {
      rows = stored->rows.slice(1, 0, std::nullopt, block.point_count() / count);
    } else {
      auto drawn = std::get<loss::DrawnPoints>(block.points);
      drawn.count = count;
      rows = loss::draw_points(setting_->device(), drawn, 0);
    }
    by_term[term_names.at(static_cast<int>(block.term))].push_back(
        rows.narrow(0, 0, expr::axis_count));
  }
  std::map<std::string, Tensor> points;
  for (const auto& [name, pieces] : by_term) points[name] = at::cat(pieces, 1);
  return points;
}

Tensor Stage::damping_shares(const Tensor& trained) const {
  const network::Architecture& architecture = design_.architecture;
  Tensor shares = at::ones_like(trained);
  network::coefficients(architecture, shares).fill_(polynomials_damping);
  if (!architecture.degrees.empty()) architecture.unknowns().of(shares).fill_(unknowns_damping);
  return shares;
}

Tensor Stage::fold(const Tensor& trained) const {
  return slopes_ ? slopes_->fold(trained) : trained;
}

Tensor Stage::pull_back(const Tensor& trained, const Tensor& by_parameters) const {
  return slopes_ ? slopes_->pull_back(trained, by_parameters.unsqueeze(1)).squeeze(1)
                 : by_parameters;
}

optimize::Evaluation Stage::with_penalties(const Tensor& trained, const loss::Sums& sums) const {
  optimize::Evaluation result{.terms = {sums.terms.begin(), sums.terms.end()}, .gram = sums.gram};
  result.terms.resize(term_names.size());
  Tensor& whole = result.gram.whole;
  const bool has_gradient = sums.projection.numel() > 0;
  if (has_gradient) result.gradient = pull_back(trained, sums.projection.mul_(2));
  if (whole.defined() && slopes_) {
    const Tensor symmetric = whole.tril().add_(whole.tril(-1).t());
    whole = slopes_->pull_back(trained, slopes_->pull_back(trained, symmetric).t());
  }

  if (const double alpha = plan_->weight_penalty; alpha > 0) {
    const Index count = is_weight_.numel();
    const Tensor weights = trained.narrow(0, 0, count).mul(is_weight_);
    result.terms[loss::term_count] =
        setting_->ranks().agree(alpha / 2 * weights.dot(weights).item<double>());
    if (has_gradient) result.gradient.narrow(0, 0, count).add_(weights, alpha);
    const Tensor products = result.gram.patched ? result.gram.patched->products : whole;
    if (const Index size = design_.architecture.network_size(); products.defined()) {
      products.diagonal(0, -2, -1)
          .narrow(-1, 0, size)
          .add_(is_weight_.narrow(0, 0, size), alpha / 2);
    }
  }
  if (const double beta = plan_->slope_recovery; beta > 0 && slopes_) {
    const auto [term, slope] = slopes_->recovery(trained);
    result.terms[loss::term_count + 1] = setting_->ranks().agree(beta * term.item<double>());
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
