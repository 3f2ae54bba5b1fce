#include "tppinn/adapt/refinement.hpp"

#include <ATen/ops/zeros.h>

#include <algorithm>
#include <numeric>

#include "tppinn/adapt/options.hpp"
#include "tppinn/network/polynomials.hpp"

namespace tppinn::adapt {
namespace {

/// [axes, polynomials]: how far each of the last terms points along each axis.
Tensor directions(const std::vector<expr::MultiIndex>& degrees) {
  std::vector<std::vector<double>> rows(expr::axis_count);
  for (const expr::Axis axis : expr::all_axes) {
    for (const expr::MultiIndex& degree : degrees) rows[axis].push_back(degree[axis]);
  }
  const Tensor all = compute::to_tensor(rows);
  const Tensor scaled = all.div(all.amax(1, true).add(0.5)).square();
  const Tensor across = scaled.slice(0, 0, expr::T);
  const Tensor radii = across.sum(0);
  across.div_(radii.clamp_min(1e-9)).mul_(radii.sqrt().gt(control.last_terms));
  scaled[expr::T].copy_(scaled[expr::T].sqrt().gt(control.last_terms));
  return scaled;
}

/// [patches, axes]: the residual of a last term along each axis, over that of one along time.
Tensor effects(const problem::Scales& scales, const network::Architecture& architecture) {
  const network::Partition partition = architecture.partition();
  const expr::MultiIndex highest = network::highest_of(architecture.degrees);
  std::vector rows(partition.count(), std::vector<double>(expr::axis_count, 1));
  for (Index patch = 0; patch < partition.count(); ++patch) {
    const auto detail = [&](expr::Axis axis) {
      return partition.box_of(patch)[axis].length() / ((2 * highest[axis]) + 1);
    };
    for (const expr::Axis axis : {expr::X, expr::Y, expr::Z}) {
      rows[patch][axis] = std::max(
          control.least_effect,
          scales.stiffness(axis, detail(axis), architecture.chart.amplitudes, detail(expr::T)));
    }
  }
  return compute::to_tensor(rows);
}

}  // namespace

ErrorIndicators apportion(const problem::Scales& scales, const network::Model& model,
                          const stage::LocalError& error) {
  const network::Architecture& architecture = model.architecture;
  const network::Partition partition = architecture.partition();
  Tensor along = at::zeros({partition.count(), expr::axis_count}, at::kDouble);
  if (!error.tails.empty()) {
    along = compute::to_tensor(error.tails);
  } else if (architecture.degrees.empty()) {
    along.select(1, expr::T).fill_(1);
  } else {
    const Tensor energies =
        network::coefficients(architecture, model.parameters.cpu()).square().sum(1);
    along = energies.mm(directions(architecture.degrees).t())
                .mul(effects(scales, architecture).square());
  }
  const auto tails = compute::to_rows(along.div(along.sum(1, true)).nan_to_num(0));
  ErrorIndicators indicators;
  for (const expr::Axis axis : expr::all_axes) {
    indicators[axis].resize(partition.count(axis));
    for (Index patch = 0; patch < partition.count(); ++patch) {
      indicators[axis][partition.position(patch, axis)] +=
          error.squares[patch] * tails[patch][axis];
    }
  }
  return indicators;
}

ErrorIndicators pieces_for(const ErrorIndicators& indicators, double goal, Outcome outcome) {
  const auto sum = [](const std::vector<double>& values) {
    return std::reduce(values.begin(), values.end());
  };
  const double total = sum(indicators[expr::X]) + sum(indicators[expr::Y]) +
                       sum(indicators[expr::Z]) + sum(indicators[expr::T]);
  const double gain = outcome == Outcome::Stubborn ? control.stubborn_refinement_gain
                                                   : control.most_refinement_gain;
  const double axes = sum(indicators[expr::Z]) > 0 ? 4 : sum(indicators[expr::Y]) > 0 ? 3 : 2;
  const double share = std::max(goal * goal, total / (gain * gain)) / axes;

  ErrorIndicators pieces = indicators;
  for (const expr::Axis axis : expr::all_axes) {
    // In n pieces, a strip's squared error e becomes e / n^(2 order), of which each has an n-th.
    for (double& count : pieces[axis])
      count = std::pow(count / share, 1 / ((2 * control.order) + 1));
    const double scale = std::pow(sum(pieces[axis]), 1 / (2 * control.order));
    // A few strips that hold most of the error, and did not give way, hold a kink.
    const double worst = indicators[axis].size() > 1 ? std::ranges::max(indicators[axis]) : total;
    const auto is_bad = [&](double square) { return square > std::max(worst, share) / 4; };
    const double fewest = axis == expr::T ? control.fewest_pieces_in_time : control.fewest_pieces;
    const bool has_kinks = outcome == Outcome::Stubborn &&
                           std::ranges::count_if(indicators[axis], is_bad) <= control.most_kinks;
    for (std::size_t n = 0; n < indicators[axis].size(); ++n) {
      double& count = pieces[axis][n];
      count = has_kinks && is_bad(indicators[axis][n])
                  ? control.most_pieces
                  : std::min(count * scale, control.most_pieces);
      // A patch that is made too wide costs a whole attempt, and one that is too narrow very
      // little.
      if (count < 1)
        count = outcome == Outcome::Met
                    ? std::max(fewest, axis == expr::T ? count : std::sqrt(count))
                    : 1;
    }
  }
  return pieces;
}

std::vector<double> cuts_for(const std::vector<double>& edges, std::vector<double> pieces,
                             bool is_periodic, double fewest) {
  const std::size_t count = pieces.size();
  const auto width = [&](std::size_t n) { return edges[n + 1] - edges[n]; };
  const auto limit = [&](std::size_t n, std::size_t by) {
    pieces[n] = std::max(pieces[n], width(n) * pieces[by] / (control.most_width_ratio * width(by)));
  };
  // Twice round a periodic axis, since the finest strip may be anywhere on it.
  const std::size_t reach = is_periodic ? 2 * count : count;
  for (std::size_t n = 1; n < reach; ++n) limit(n % count, (n - 1) % count);
  for (std::size_t n = reach - 1; n > 0; --n) limit((n - 1) % count, n % count);

  const double total = std::reduce(pieces.begin(), pieces.end());
  for (double& part : pieces) part *= std::max(fewest, std::ceil(total - 0.2)) / total;
  return network::spread_cuts(edges, pieces);
}

std::vector<double> even_if_cheap(const std::vector<double>& edges,
                                  const std::vector<double>& pieces, std::vector<double> graded) {
  // Each piece would make the same squared error, and a strip's goes as a power of its patches'
  // width.
  const double length = edges.back() - edges.front();
  double error = 0;
  for (std::size_t n = 0; n < pieces.size(); ++n)
    error +=
        pieces[n] * std::pow(pieces[n] * length / (edges[n + 1] - edges[n]), 2 * control.order);
  const double count =
      std::pow(error / std::reduce(pieces.begin(), pieces.end()), 1 / (2 * control.order));
  if (count > control.most_even_excess * static_cast<double>(graded.size() + 1)) return graded;
  return network::spread_cuts({edges.front(), edges.back()},
                              {std::max(2.0, std::ceil(count - 0.2))});
}

}  // namespace tppinn::adapt
