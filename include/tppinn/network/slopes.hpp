// Neuron-wise adaptive slopes: hidden neuron i computes f(S a_i z), with a_i trainable.
#pragma once

#include "tppinn/network/model.hpp"

namespace tppinn::network {

/// A slope multiplies its neuron's weights and bias, so it is folded into them, and the kernels
/// never see it. What is trained is the parameters followed by the slopes, layer by layer.
class Slopes {
 public:
  /// S. A slope starts at 1/S, and so learns S times as fast as a weight does.
  static constexpr double scale = 10;

  explicit Slopes(const Architecture& architecture);

  /// Of what is trained.
  [[nodiscard]] Index size() const { return offsets_.back(); }
  /// The parameters followed by slopes that change nothing.
  [[nodiscard]] Tensor extend(const Tensor& parameters) const;
  /// The parameters of the plain network that is the same function.
  [[nodiscard]] Tensor fold(const Tensor& trained) const;
  /// The chain rule through `fold`, on each column: [parameters, n] to [trained, n].
  [[nodiscard]] Tensor pull_back(const Tensor& trained, const Tensor& derivatives) const;

  /// The slope recovery term, 1 / mean over layers of exp(mean slope), and its gradient.
  [[nodiscard]] std::pair<Tensor, Tensor> recovery(const Tensor& trained) const;

 private:
  [[nodiscard]] Tensor slopes_of(const Tensor& trained, std::size_t layer) const;

  std::vector<Layer> hidden_;
  std::vector<Index> offsets_;  // of each layer's slopes, and of the end
};

}  // namespace tppinn::network
