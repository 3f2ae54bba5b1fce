// A network written plainly in LibTorch, and differentiated by nested autograd. It shares no
// arithmetic with the jets that it judges.
#pragma once

#include "tppinn/network/model.hpp"

namespace tppinn::test {

/// d sum(`output`) / d `input`, itself differentiable.
Tensor gradient_of(const Tensor& output, const Tensor& input);

class Oracle {
 public:
  /// `points` is [3, n]. With `slopes`, hidden neuron i computes f(10 * slopes[i] * z).
  Oracle(const network::Architecture& architecture, const Tensor& parameters, const Tensor& points,
         const Tensor& slopes = {});

  /// A component's derivative at each point.
  [[nodiscard]] Tensor field(int component, const expr::MultiIndex& order = {}) const;

 private:
  std::array<Tensor, expr::axis_count> coordinates_;
  Tensor fields_;
};

}  // namespace tppinn::test
