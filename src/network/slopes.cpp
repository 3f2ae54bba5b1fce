#include "tppinn/network/slopes.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/full.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/zeros_like.h>

namespace tppinn::network {

Slopes::Slopes(const Architecture& architecture)
    : hidden_(architecture.layers()), offsets_{architecture.parameter_count()} {
  hidden_.pop_back();
  for (const Layer& layer : hidden_) offsets_.push_back(offsets_.back() + layer.outputs);
}

Tensor Slopes::slopes_of(const Tensor& trained, std::size_t layer) const {
  return trained.slice(0, offsets_[layer], offsets_[layer + 1]);
}

Tensor Slopes::extend(const Tensor& parameters) const {
  return at::cat({parameters,
                  at::full({offsets_.back() - offsets_.front()}, 1 / scale, parameters.options())});
}

Tensor Slopes::fold(const Tensor& trained) const {
  const Tensor folded = trained.narrow(0, 0, offsets_.front()).clone();
  for (std::size_t n = 0; n < hidden_.size(); ++n) {
    hidden_[n].of(folded).mul_(slopes_of(trained, n).mul(scale).unsqueeze(1));
  }
  return folded;
}

Tensor Slopes::pull_back(const Tensor& trained, const Tensor& derivatives) const {
  std::vector pieces{derivatives.clone(at::MemoryFormat::Contiguous)};
  for (std::size_t n = 0; n < hidden_.size(); ++n) {
    const Layer& layer = hidden_[n];
    const Tensor by_weight = pieces.front()
                                 .narrow(0, layer.offset, layer.size())
                                 .view({layer.outputs, layer.inputs + 1, -1});
    pieces.push_back(by_weight.mul(layer.of(trained).unsqueeze(2)).sum(1).mul_(scale));
    by_weight.mul_(slopes_of(trained, n).mul(scale).view({-1, 1, 1}));
  }
  return at::cat(pieces);
}

std::pair<Tensor, Tensor> Slopes::recovery(const Tensor& trained) const {
  std::vector<Tensor> means;
  for (std::size_t n = 0; n < hidden_.size(); ++n) means.push_back(slopes_of(trained, n).mean());
  const Tensor growths = at::stack(means).exp();
  const Tensor term = growths.mean().reciprocal();
  const Tensor by_mean = growths.mul(term.square()).div(-std::ssize(hidden_));

  const Tensor gradient = at::zeros_like(trained);
  for (std::size_t n = 0; n < hidden_.size(); ++n) {
    slopes_of(gradient, n).copy_(by_mean[static_cast<Index>(n)].div(hidden_[n].outputs));
  }
  return {term, gradient};
}

}  // namespace tppinn::network
