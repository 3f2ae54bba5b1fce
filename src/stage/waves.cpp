#include "tppinn/stage/waves.hpp"

#include <algorithm>
#include <numbers>
#include <set>

namespace tppinn::stage {
namespace {

using compute::Index;
using network::Vector;

// By default, waves turn by at most so many radians in one of the problem's lengths.
constexpr double shortest_wave = 32;
// As inputs, these cost a layer of 64 neurons as much as four more layers would.
constexpr Index most_default_waves = 128;

/// An axis that is not periodic is half of a period, so that its ends are not tied.
double spacing(const problem::Domain& domain, expr::Axis axis) {
  return (domain.periodic[axis] ? 2 : 1) * std::numbers::pi / domain.box[axis].length();
}

double turn_of(const RunContext& context, const Vector& wave) {
  double square = 0;
  for (const expr::Axis axis : context.domain().space_axes())
    square += std::pow(wave[axis] * context.scales.length(axis), 2);
  return std::sqrt(square);
}

/// The least so many wavenumbers, of which no two differ only in sign.
std::vector<Vector> wavenumbers(const RunContext& context, Index count) {
  const problem::Domain& domain = context.domain();
  const auto most = std::llround(std::pow(count, 1.0 / domain.dimensions())) + 1;
  std::vector<Vector> all(1);
  for (const expr::Axis axis : domain.space_axes()) {
    for (Vector wave : std::exchange(all, {})) {
      for (Index n = -most; n <= most; ++n) {
        wave[axis] = static_cast<double>(n) * spacing(domain, axis);
        all.push_back(wave);
      }
    }
  }
  std::erase_if(all, [](const Vector& wave) { return wave <= Vector{}; });
  std::ranges::stable_sort(all, {}, [&](const Vector& wave) { return turn_of(context, wave); });
  all.resize(std::min(std::ssize(all), count));
  return all;
}

}  // namespace

std::vector<Vector> plane_waves(const RunContext& context, Index count) {
  if (count == 0 || context.domain().dimensions() == 0) return {};
  const std::vector<Vector> in_space = wavenumbers(context, count);
  std::vector<std::vector<double>> rows;
  rows.reserve(in_space.size());
  for (const Vector& wave : in_space) rows.emplace_back(wave.begin(), wave.begin() + expr::T);
  auto frequencies =
      compute::to_rows(reference::frequencies(context.problem(), compute::to_tensor(rows).t()));
  std::vector<Vector> waves;
  for (std::size_t n = 0; n < in_space.size(); ++n) {
    // Rounded, so that all ranks find the same, and fields that share a branch count once.
    for (double& omega : frequencies[n]) omega = static_cast<float>(omega);
    for (const double omega : std::set(frequencies[n].begin(), frequencies[n].end()))
      waves.emplace_back(in_space[n])[expr::T] = -omega;
  }
  waves.resize(std::min(std::ssize(waves), count));
  return waves;
}

std::vector<Vector> default_waves(const RunContext& context) {
  if (context.domain().dimensions() != 1 || context.is_diffusive || context.config.family)
    return {};
  std::vector<Vector> waves = plane_waves(context, most_default_waves);
  std::erase_if(waves, [&](const Vector& wave) { return turn_of(context, wave) > shortest_wave; });
  const bool travel =
      std::ranges::any_of(waves, [](const Vector& wave) { return wave[expr::T] != 0; });
  return travel ? waves : std::vector<Vector>();
}

}  // namespace tppinn::stage
