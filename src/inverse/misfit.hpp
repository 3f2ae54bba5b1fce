// What a fit leaves of the observations, and whether that is noise.
#pragma once

#include "tppinn/network/model.hpp"
#include "tppinn/stage/context.hpp"

namespace tppinn::inverse {

/// Each measured quantity's residuals are relative to its values' variation, and weighted so that
/// their squares add up to a mean. Of very many points, an even sample is taken.
class Misfit {
 public:
  /// `context` must outlive this.
  Misfit(const stage::RunContext& context, const network::Model& model);

  /// Of another model, for all quantities in turn.
  [[nodiscard]] Tensor residuals_of(const network::Model& model) const;
  /// By residual: the variance of its noise, with `more` added to each quantity's mean square.
  [[nodiscard]] Tensor variances(double more) const;
  /// The root mean square of the quantity that fits worst; and the largest part of any that each
  /// point shares with its nearest neighbour, where that is more than chance.
  [[nodiscard]] std::pair<double, double> sizes() const;

 private:
  struct Sample {
    expr::Real quantity;
    Tensor points, values;
    double weight;
    double share;  // of all its points
    Tensor residuals{};
  };

  [[nodiscard]] Tensor residuals_of(const network::Model& model, const Sample& sample) const;

  const stage::RunContext* context_;
  std::vector<Sample> samples_;
};

}  // namespace tppinn::inverse
