// SOAP (Vyas et al., 2024): Adam in the eigenbases of each layer's two gradient covariances.
//
// For a layer with gradient G, let U and V be the eigenvectors of running means of G G' and G' G.
// Adam takes U' G V as its gradient, and its step N becomes U N V'. Every few steps, one round of
// orthogonal iteration brings U and V up to date.
//
// Each layer belongs to one rank, which alone holds its state. The ranks add up their steps.
#include <ATen/ops/empty_like.h>
#include <ATen/ops/linalg_eigh.h>
#include <ATen/ops/linalg_qr.h>
#include <ATen/ops/zeros.h>
#include <ATen/ops/zeros_like.h>

#include <algorithm>
#include <utility>

#include "optimize/optimizers.hpp"

namespace tppinn::optimize {
namespace {

using compute::Index;
using network::Layer;

// Gradients shrink by orders of magnitude as a PINN trains, and a long memory of their squares
// holds the steps back: with 0.99, the same budget leaves up to three times the error.
constexpr double soap_mean_memory = 0.95;
constexpr double soap_square_memory = 0.95;
// It only keeps 0/0 away: a small loss has gradients far below Adam's usual 1e-8.
constexpr double soap_epsilon = 1e-18;
constexpr Index steps_between_bases = 10;
// The bases mean little until they have seen some gradients.
constexpr double warm_up_steps = 50;
// A longer side is not rotated: its matrices would cost more than the layer's gradient.
constexpr Index longest_side = 2048;

Index rotated(Index side) { return side <= longest_side ? side : 0; }

/// Views of one layer's part of the state.
class LayerState {
 public:
  static Index size(const Layer& layer) {
    const auto square = [](Index side) { return rotated(side) * rotated(side); };
    return 2 * (layer.size() + square(layer.outputs) + square(layer.inputs + 1));
  }

  LayerState(const Layer& layer, Tensor numbers) {
    const auto take = [&](Index rows, Index columns) {
      return std::exchange(numbers, numbers.slice(0, rows * columns))
          .narrow(0, 0, rows * columns)
          .view({rows, columns});
    };
    mean_ = take(layer.outputs, layer.inputs + 1);
    square_ = take(layer.outputs, layer.inputs + 1);
    for (const int dimension : {0, 1}) {
      if (const Index length = rotated(mean_.size(dimension)); length > 0)
        sides_.push_back({dimension, take(length, length), take(length, length)});
    }
  }

  /// Adam's step, without its rate and its corrections for bias.
  Tensor direction(const Tensor& gradient, Index step) {
    for (const Side& side : sides_) {
      const Tensor rows = gradient.movedim(side.dimension, 0);
      side.covariance.addmm_(rows, rows.t(), soap_square_memory, 1 - soap_square_memory);
      if (step == 0) {
        side.basis.copy_(std::get<1>(at::linalg_eigh(side.covariance.to(at::kDouble))));
      } else if (step % steps_between_bases == 0) {
        update_basis(side);
      }
    }
    Tensor turned = gradient;
    for (const Side& side : sides_) turned = side.apply(side.basis.t(), turned);
    mean_.lerp_(turned, 1 - soap_mean_memory);
    square_.mul_(soap_square_memory).addcmul_(turned, turned, 1 - soap_square_memory);
    turned = mean_.div(square_.sqrt().add_(soap_epsilon));
    for (const Side& side : sides_) turned = side.apply(side.basis, turned);
    return turned;
  }

 private:
  struct Side {
    int dimension;
    Tensor covariance, basis;

    [[nodiscard]] Tensor apply(const Tensor& matrix, const Tensor& to) const {
      return dimension == 0 ? matrix.mm(to) : to.mm(matrix.t());
    }
  };

  // The iteration puts the largest eigenvalues first, so the moments are put in that order too.
  void update_basis(const Side& side) {
    const Tensor product = side.covariance.mm(side.basis);
    const Tensor order = product.mul(side.basis).sum(0).argsort(/*stable=*/true, 0, true);
    const Tensor basis = std::get<0>(at::linalg_qr(product.index_select(1, order)));
    mean_.copy_(side.apply(basis.t().mm(side.basis), mean_));
    square_.copy_(square_.index_select(side.dimension, order));
    side.basis.copy_(basis);
  }

  Tensor mean_, square_;  // in the bases
  std::vector<Side> sides_;
};

/// Each layer's rank. The costliest go first, each to the rank that has the least so far.
std::vector<int> owners_of(const std::vector<Layer>& layers, int ranks) {
  const auto cost = [&](std::size_t n) {
    return std::pow(static_cast<double>(LayerState::size(layers[n])), 1.5);
  };
  std::vector<std::size_t> order(layers.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), cost);
  std::vector<double> loads(ranks);
  std::vector<int> owners(layers.size());
  for (const std::size_t n : order) {
    owners[n] = static_cast<int>(std::ranges::min_element(loads) - loads.begin());
    loads[owners[n]] += cost(n);
  }
  return owners;
}

class Soap : public Optimizer {
 public:
  Soap(const problem::OptimizerPlan& plan, comm::Communicator ranks)
      : plan_(plan), ranks_(std::move(ranks)) {}

  Step step(Objective& objective, Tensor& parameters, State& state) override {
    Evaluation here = objective.gradient(parameters);
    if (!std::isfinite(here.loss)) return {here};
    if (!state.contains(own_name_) || !scales_.defined()) take_share(objective, parameters, state);

    const double steps = recall(state, "steps", 0);
    remember(state, "steps", steps + 1);
    const Tensor gradient = here.gradient.mul(scales_).to(objective.precision());
    const Tensor direction = at::zeros_like(parameters);
    for (auto& [layer, own] : mine_)
      layer.of(direction).copy_(own.direction(layer.of(gradient), std::llround(steps)));
    ranks_.sum(direction);
    const double bias = std::sqrt(1 - std::pow(soap_square_memory, steps + 1)) /
                        (1 - std::pow(soap_mean_memory, steps + 1));
    parameters = parameters.addcmul(direction, scales_, -rate(steps) * bias);
    return {here};
  }

 private:
  /// It falls to zero at the last step, if there is one.
  [[nodiscard]] double rate(double steps) const {
    const double decay = plan_.steps ? 1 - (steps / static_cast<double>(*plan_.steps))
                                     : std::pow(plan_.decay_rate, steps / plan_.decay_steps);
    return plan_.learning_rate * std::min(1.0, (steps + 1) / warm_up_steps) * decay;
  }

  /// Keeps this rank's layers of a state that is new, or whole from a checkpoint.
  void take_share(const Objective& objective, const Tensor& parameters, State& state) {
    const std::vector<Layer> layers = objective.layers(parameters);
    const std::vector<int> owners = owners_of(layers, ranks_.size());
    std::vector<Index> sizes;
    std::ranges::transform(layers, std::back_inserter(sizes), LayerState::size);
    const auto options = parameters.options().dtype(objective.precision());
    Tensor& numbers = state[own_name_];
    if (const auto whole = state.extract(own_name_.substr(partial.size())))
      numbers = whole.mapped().to(options);
    if (!numbers.defined()) numbers = at::zeros({std::reduce(sizes.begin(), sizes.end())}, options);
    const std::vector<Tensor> parts = numbers.split_with_sizes(sizes);
    scales_ = objective.step_scales(parameters);
    mine_.clear();
    for (std::size_t n = 0; n < layers.size(); ++n) {
      if (owners[n] == ranks_.rank()) {
        mine_.emplace_back(layers[n], LayerState(layers[n], parts[n]));
      } else {
        parts[n].zero_();
      }
    }
  }

  problem::OptimizerPlan plan_;
  comm::Communicator ranks_;
  std::string own_name_ = std::string(partial) + "moments";
  std::vector<std::pair<Layer, LayerState>> mine_;
  Tensor scales_;
};

}  // namespace

std::unique_ptr<Optimizer> make_soap(const problem::OptimizerPlan& plan, comm::Communicator ranks) {
  return std::make_unique<Soap>(plan, std::move(ranks));
}

}  // namespace tppinn::optimize
