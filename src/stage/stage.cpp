#include "tppinn/stage/stage.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/ones_like.h>
#include <ATen/ops/zeros.h>

#include <numeric>

#include "tppinn/compute/random.hpp"
#include "tppinn/network/evaluate.hpp"
#include "tppinn/network/initialization.hpp"
#include "tppinn/network/polynomials.hpp"

namespace tppinn::stage {
namespace {

// What each of a stage's random keys is for.
enum KeyUse : std::uint8_t { ForWeights, ForHandoff, ForPoints, ForChecks };

// Shares of the damping, where there are polynomials.
constexpr double polynomials_damping = 1e-6;
constexpr double unknowns_damping = 1e-3;
// Fields that are nearly zero all through a stage count as this much of what was expected.
constexpr double least_size = 1e-3;
constexpr Index points_to_show = 256;
constexpr Index fewest_check_points = 1024;
constexpr Index most_check_points = 32768;

}  // namespace

Stage::Stage(const RunContext& context, const Attempt& attempt,
             const std::optional<network::Model>& previous, loss::Observer observer)
    : context_(&context),
      plan_(&context.config.training.stage(attempt.stage)),
      attempt_(attempt),
      observer_(std::move(observer)),
      design_(context, attempt),
      handoff_(hand_off(context, previous,
                        {design_.architecture, design_.initial_points, design_.initial_sets,
                         plan_->adaptive_sampling, key(ForHandoff), attempt_.least_sizes})) {
  network::Architecture& architecture = design_.architecture;
  if (!plan_->xavier) architecture.chart.amplitudes = handoff_.amplitudes;
  if (plan_->adaptive_slopes) slopes_.emplace(architecture);
  if (plan_->weight_penalty > 0) {
    is_weight_ = at::zeros({architecture.parameter_count()}, context.device().options());
    const Tensor networks = architecture.networks(is_weight_);
    for (const network::Layer& layer : architecture.layers())
      layer.of(networks[0]).slice(1, 0, -1).fill_(1);
    networks.slice(0, 1).copy_(networks[0]);
  }

  BlockPlan blocks{.architecture = architecture,
                   .interior_points = design_.interior_points,
                   .boundary_points = design_.boundary_points,
                   .data_weight = attempt.inference.data_weight,
                   .key = key(ForPoints),
                   .follows_residual = plan_->adaptive_sampling,
                   .weights = plan_->weights};
  blocks_ = make_blocks(context, handoff_, handoff_.points, blocks, graph_);
  loss_ =
      loss::Loss::create(context.placement, architecture, blocks_, design_.precision, observer_);

  blocks.interior_points = std::clamp(blocks.interior_points, fewest_check_points,
                                      most_check_points * architecture.partition().count());
  blocks.key = key(ForChecks);
  blocks.follows_residual = true;
  blocks.weights.reset();
  check_ = loss::Loss::create(context.placement, architecture,
                              make_blocks(context, handoff_, handoff_.check_points, blocks, graph_),
                              at::kDouble, observer_);
}

std::uint64_t Stage::key(int use) const {
  std::uint64_t key = context_->config.training.seed;
  for (const Index part : {attempt_.stage, Index{attempt_.retries}, Index{use}})
    key = compute::derive_key(key, part);
  return key;
}

Tensor Stage::first_trained(const std::optional<network::Model>& donor) const {
  const network::Architecture& architecture = design_.architecture;
  const problem::Scales& scales = context_->scales;
  Tensor parameters =
      plan_->xavier
          ? network::xavier_parameters(architecture, key(ForWeights))
          : network::fitted_parameters(
                architecture,
                {scales.length(expr::X), scales.length(expr::Y), scales.length(expr::Z), 0},
                handoff_.points.rows.narrow(0, 0, expr::axis_count), key(ForWeights));
  if (!architecture.degrees.empty() && plan_->warm_start) {
    network::project(architecture, parameters,
                     [&](const Tensor& points) { return held_fields(*context_, donor, points); });
  } else if (donor && plan_->warm_start &&
             network::can_inherit(architecture, donor->architecture)) {
    network::inherit(architecture, parameters, *donor);
  } else if (!plan_->xavier && !architecture.is_series()) {
    const Tensor offsets =
        compute::to_tensor(handoff_.offsets).div(compute::to_tensor(handoff_.amplitudes));
    for (const Tensor& own : architecture.networks(parameters).unbind())
      architecture.layers().back().of(own).select(1, -1).add_(offsets);
  }
  const std::vector<double>& unknown_scales = architecture.chart.unknown_scales;
  for (Index n = 0; n < std::ssize(unknown_scales); ++n) {
    const double value = donor ? donor->unknown_values()[n] : context_->problem().unknowns[n].guess;
    if (unknown_scales[n] > 0)
      architecture.unknowns().of(parameters)[n].fill_(value / unknown_scales[n]);
  }
  context_->ranks().broadcast(parameters);
  parameters = parameters.to(context_->device().options());
  return slopes_ ? slopes_->extend(parameters) : parameters;
}

Index Stage::trained_size() const {
  return slopes_ ? slopes_->size() : design_.architecture.parameter_count();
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
  const auto is_zero = [](double offset) { return offset == 0; };
  if (attempt_.has_polynomials() && std::ranges::all_of(handoff_.offsets, is_zero)) {
    size = std::max(least_size * size,
                    context_->ranks().agree(network::size_of_polynomials(model(trained))));
    for (const double least : attempt_.least_sizes) size = std::max(size, least);
  }
  const double scale = std::pow(handoff_.size / size, 2);
  std::vector<double> squares = sums.by_patch;
  for (double& square : squares) square *= scale;
  const double misfit = scale * sums.terms[static_cast<int>(loss::Term::Observations)];
  const double equations = std::max(std::reduce(squares.begin(), squares.end()) - misfit, 0.0);
  return {std::sqrt(equations), std::sqrt(misfit), std::move(squares)};
}

std::map<std::string, Tensor> Stage::some_points() const {
  const Index patches = design_.architecture.partition().count();
  std::map<std::string, std::vector<Tensor>> by_term;
  for (const loss::ResidualBlock& block : blocks_) {
    if (block.sites.other != block.sites.patch) continue;
    const Index count = std::min(block.point_count(), compute::ceil_div(points_to_show, patches));
    Tensor rows;
    if (const auto* stored = std::get_if<loss::StoredPoints>(&block.points)) {
      rows = stored->rows.slice(1, 0, block.point_count(), block.point_count() / count);
    } else {
      auto drawn = std::get<loss::DrawnPoints>(block.points);
      drawn.count = count;
      rows = loss::draw_points(context_->device(), drawn, 0);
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

// A weight on a wave of frequency omega makes a residual of omega times its own size, unless the
// other weights match it. In equal steps, the shortest waves would drown all the rest.
Tensor Stage::step_scales(const Tensor& trained) const {
  const network::Architecture& architecture = design_.architecture;
  const network::Chart& chart = architecture.chart;
  std::vector<double> by_input(chart.input_axes().size(), 1);
  for (const network::Vector& wave : chart.waves) {
    by_input.insert(by_input.end(), 2,
                    1 / (1 + (std::abs(wave[expr::T]) * context_->scales.time())));
  }
  Tensor scales = at::ones({trained.numel()}, at::kDouble);
  for (const Tensor& own : architecture.networks(scales).unbind()) {
    architecture.layers()
        .front()
        .of(own)
        .slice(1, 0, std::ssize(by_input))
        .copy_(compute::to_tensor(by_input));
  }
  return scales.to(trained.options());
}

std::vector<network::Layer> Stage::layers(const Tensor& trained) const {
  const network::Architecture& architecture = design_.architecture;
  const Index end = architecture.unknowns().offset;
  std::vector<network::Layer> all;
  for (Index first = 0; first < end; first += architecture.network_size()) {
    for (const network::Layer& layer : architecture.layers())
      all.push_back({layer.outputs, layer.inputs, first + layer.offset});
  }
  if (end < trained.numel()) all.push_back({trained.numel() - end, 0, end});
  return all;
}

Tensor Stage::fold(const Tensor& trained) const {
  return slopes_ ? slopes_->fold(trained) : trained;
}

Tensor Stage::pull_back(const Tensor& trained, const Tensor& by_parameters) const {
  return slopes_ ? slopes_->pull_back(trained, by_parameters.unsqueeze(1)).squeeze(1)
                 : by_parameters;
}

optimize::Evaluation Stage::evaluate(const Tensor& trained, Pass pass) const {
  // The penalties set out for the host first, so that a GPU is waited for once, by the pass.
  const auto post = [](const Tensor& term) {
    return term.to(at::kCPU, at::kDouble, /*non_blocking=*/true);
  };
  const double alpha = plan_->weight_penalty;
  const double beta = plan_->slope_recovery;
  Tensor weights;
  Tensor squared_weights;
  Tensor recovery;
  Tensor recovery_gradient;
  if (alpha > 0) {
    weights = trained.narrow(0, 0, is_weight_.numel()).mul(is_weight_);
    squared_weights = post(weights.dot(weights));
  }
  if (beta > 0 && slopes_) {
    std::tie(recovery, recovery_gradient) = slopes_->recovery(trained);
    recovery = post(recovery);
  }

  const loss::Sums sums = std::invoke(pass, *loss_, fold(trained));
  optimize::Evaluation result{.terms = {sums.terms.begin(), sums.terms.end()}, .gram = sums.gram};
  result.terms.resize(term_names.size());
  Tensor& whole = result.gram.whole;
  const bool has_gradient = sums.projection.numel() > 0;
  if (has_gradient) result.gradient = pull_back(trained, sums.projection.mul_(2));
  if (whole.defined() && slopes_) {
    const Tensor symmetric = whole.tril().add_(whole.tril(-1).t());
    whole = slopes_->pull_back(trained, slopes_->pull_back(trained, symmetric).t());
  }

  if (alpha > 0) {
    result.terms[loss::term_count] =
        context_->ranks().agree(alpha / 2 * squared_weights.item<double>());
    if (has_gradient) result.gradient.narrow(0, 0, weights.numel()).add_(weights, alpha);
    const Tensor products = result.gram.patched ? result.gram.patched->products : whole;
    if (const Index size = design_.architecture.network_size(); products.defined()) {
      products.diagonal(0, -2, -1)
          .narrow(-1, 0, size)
          .add_(is_weight_.narrow(0, 0, size), alpha / 2);
    }
  }
  if (recovery.defined()) {
    result.terms[loss::term_count + 1] = context_->ranks().agree(beta * recovery.item<double>());
    if (has_gradient) result.gradient.add_(recovery_gradient, beta);
  }
  result.loss = std::accumulate(result.terms.begin(), result.terms.end(), 0.0);
  return result;
}

optimize::Evaluation Stage::value(const Tensor& trained) {
  return evaluate(trained, &loss::Loss::value);
}

optimize::Evaluation Stage::gradient(const Tensor& trained) {
  return evaluate(trained, &loss::Loss::gradient);
}

optimize::Evaluation Stage::normal_equations(const Tensor& trained) {
  return evaluate(trained, &loss::Loss::normal_equations);
}

Tensor Stage::second_difference(const Tensor& trained, const Tensor& direction) {
  return pull_back(trained, loss_->second_difference(fold(trained), fold(trained.add(direction)),
                                                     fold(trained.sub(direction))));
}

}  // namespace tppinn::stage
