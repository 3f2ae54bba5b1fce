#include "inverse/misfit.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/tensor.h>

#include "tppinn/compute/random.hpp"
#include "tppinn/network/evaluate.hpp"

namespace tppinn::inverse {
namespace {

using compute::Index;

constexpr Index most_points = 1 << 15;
constexpr Index most_pairs = 1024;
// Independent residuals have a correlation within so many of its standard errors of zero.
constexpr double chance = 5;

/// Between the residuals at some points [axes, n] and at the nearest other one to each.
double neighbour_correlation(const problem::Domain& domain, const Tensor& points,
                             const Tensor& residuals) {
  const auto places = compute::to_rows(points);
  const std::vector<double> values = compute::to_vector(residuals);
  const std::vector<expr::Axis> axes = domain.axes();
  const Index count = std::ssize(values);
  double products = 0;
  double squares = 0;
  double pairs = 0;
  for (Index n = 0; n < count; n += compute::ceil_div(count, most_pairs), ++pairs) {
    std::vector<double> distances(count);
    for (const expr::Axis axis : axes) {
      const double scale = 1 / domain.box[axis].length();
      for (Index k = 0; k < count; ++k) {
        const double gap = scale * (places[axis][k] - places[axis][n]);
        distances[k] += gap * gap;
      }
    }
    distances[n] = INFINITY;
    const double other = values[std::ranges::min_element(distances) - distances.begin()];
    products += values[n] * other;
    squares += ((values[n] * values[n]) + (other * other)) / 2;
  }
  const double correlation = products / squares;
  return correlation > chance / std::sqrt(pairs + (chance * chance)) ? correlation : 0;
}

}  // namespace

Misfit::Misfit(const stage::RunContext& context, const network::Model& model) : context_(&context) {
  for (const auto& [quantity, rows] : context.problem().observations) {
    // A stride could keep to one line of a grid.
    const double share = std::min(1.0, most_points / static_cast<double>(rows.back().size()));
    std::vector<Index> chosen;
    for (Index n = 0; n < std::ssize(rows.back()); ++n) {
      if (compute::uniform(0, n) <= share) chosen.push_back(n);
    }
    const Tensor all = compute::to_tensor(rows).index_select(1, at::tensor(chosen));
    const Tensor values = all[-1];
    double size = values.sub(values.mean()).norm().item<double>();
    if (size == 0) size = std::max(values.norm().item<double>(), std::sqrt(values.numel()));
    Sample& sample =
        samples_.emplace_back(Sample{quantity, all.slice(0, 0, -1), values, 1 / size, share});
    sample.residuals = residuals_of(model, sample);
  }
}

Tensor Misfit::residuals_of(const network::Model& model, const Sample& sample) const {
  return network::evaluate(context_->device(), model, {&sample.quantity, 1}, sample.points)[0]
      .sub(sample.values)
      .mul_(sample.weight);
}

Tensor Misfit::residuals_of(const network::Model& model) const {
  std::vector<Tensor> all;
  all.reserve(samples_.size());
  for (const Sample& sample : samples_) all.push_back(residuals_of(model, sample));
  return at::cat(all);
}

Tensor Misfit::variances(double more) const {
  std::vector<Tensor> all;
  all.reserve(samples_.size());
  for (const Sample& sample : samples_) {
    const Index count = sample.residuals.numel();
    all.push_back(
        sample.residuals.square().sum().add(more).mul(sample.share).div(count).expand(count));
  }
  return at::cat(all);
}

std::pair<double, double> Misfit::sizes() const {
  std::pair<double, double> largest;
  for (const Sample& sample : samples_) {
    const auto size = sample.residuals.norm().item<double>();
    const double correlation =
        neighbour_correlation(context_->domain(), sample.points, sample.residuals);
    largest = {std::max(largest.first, size),
               std::max(largest.second, size * std::sqrt(correlation))};
  }
  return largest;
}

}  // namespace tppinn::inverse
