#include "march/integrals.hpp"

#include <ATen/ops/cat.h>

#include <numbers>
#include <numeric>

#include "tppinn/chebyshev/quadrature.hpp"
#include "tppinn/march/grids.hpp"

namespace tppinn::march {
namespace {

using compute::Index;

// By the number of space coordinates: the nodes along each side of a cell, and the most cells.
constexpr std::array<unsigned, expr::axis_count> nodes_across{1, 10, 7, 4};
constexpr std::array<Index, expr::axis_count> most_cells{1, 1 << 14, 1 << 13, 1 << 12};
constexpr int most_rounds = 40;
// Of the tolerance.
constexpr double share = 0.1;

/// As exact as Gauss's rule with so many nodes, and with one more, at the ends. So no jump can hide
/// between those and the next. They lie just inside, in case the density jumps there.
std::vector<chebyshev::Node> gauss_lobatto(unsigned order) {
  constexpr double end = 1 - 1e-9;
  const auto gauss = chebyshev::gauss_legendre(order);
  const auto node = [&](double x) {
    return chebyshev::Node{std::clamp(x, -end, end),
                           1 / (order * (order + 1) * std::pow(std::legendre(order, x), 2))};
  };
  std::vector nodes{node(-1)};
  for (std::size_t n = 1; n < gauss.size(); ++n) {
    // Newton's steps towards a root of x P(n) - P(n - 1), whose slope is (n + 1) P(n).
    double x = std::midpoint(gauss[n - 1].place, gauss[n].place);
    for (int step = 0; step < 6; ++step)
      x -= (x - (std::legendre(order - 1, x) / std::legendre(order, x))) / (order + 1);
    nodes.push_back(node(x));
  }
  nodes.push_back(node(1));
  return nodes;
}

std::vector<expr::Real> densities_of(const problem::Problem& problem) {
  std::vector<expr::Real> parts;
  for (const problem::Observable& observable : problem.observables)
    parts.insert(parts.end(), {observable.density.re, observable.density.im});
  return parts;
}

class Quadrature {
 public:
  Quadrature(const stage::RunContext& context, const GridSampler& fields,
             const std::vector<double>& unknowns)
      : context_(context),
        fields_(fields),
        unknowns_(unknowns),
        symbols_(observed_symbols(context.problem())),
        tape_(inputs(), densities_of(context.problem())) {}

  /// Over each cell: [densities, times, z, y, x].
  [[nodiscard]] Integrals by_cell(const network::Partition& cells, const expr::Column& times,
                                  const std::vector<chebyshev::Node>& nodes) const {
    problem::Grid grid;
    problem::Grid weights;
    grid.axes.fill({0});
    weights.axes.fill({1});
    std::vector<Index> shape{tape_.outputs(), std::ssize(times), 1, 1, 1, 1, 1, 1};
    for (const expr::Axis axis : context_.domain().space_axes()) {
      const std::vector<double> edges = cells.edges(axis);
      grid.axes[axis] = weights.axes[axis] = {};
      for (std::size_t n = 1; n < edges.size(); ++n) {
        for (const auto& [place, weight] : nodes) {
          grid.axes[axis].push_back(std::lerp(edges[n - 1], edges[n], (place + 1) / 2));
          weights.axes[axis].push_back(weight * (edges[n] - edges[n - 1]));
        }
      }
      shape[6 - (2 * axis)] = cells.count(axis);
      shape[7 - (2 * axis)] = std::ssize(nodes);
    }
    grid.axes[expr::T] = times;
    auto columns = grid.points();
    std::ranges::move(compute::to_rows(fields_({grid, symbols_}).flatten(1)),
                      std::back_inserter(columns));
    for (const double value : unknowns_) columns.emplace_back(grid.size(), value);
    const Tensor parts = compute::to_tensor(tape_.evaluate(columns))
                             .view({tape_.outputs(), std::ssize(times), -1})
                             .mul_(compute::to_tensor(weights.points()).prod(0))
                             .view(shape);
    return {parts.sum({3, 5, 7}), parts.abs().sum({3, 5, 7})};
  }

 private:
  [[nodiscard]] std::vector<expr::Symbol> inputs() const {
    std::vector<expr::Symbol> all;
    for (const expr::Axis axis : expr::all_axes) all.push_back(expr::Symbol::coordinate(axis));
    all.insert(all.end(), symbols_.begin(), symbols_.end());
    for (int n = 0; n < std::ssize(unknowns_); ++n) all.push_back(expr::Symbol::unknown(n));
    return all;
  }

  const stage::RunContext& context_;
  const GridSampler& fields_;
  const std::vector<double>& unknowns_;
  std::vector<expr::Symbol> symbols_;
  expr::Tape tape_;
};

/// With the strips halved that hold the most of `gaps`, which is [z, y, x].
network::Partition halved(const problem::Domain& domain, network::Partition cells,
                          const Tensor& gaps) {
  for (const expr::Axis axis : domain.space_axes()) {
    const std::vector<double> edges = cells.edges(axis);
    const auto by_strip = compute::to_vector(gaps.transpose(0, 2 - axis).flatten(1).sum(1));
    const double worst = std::ranges::max(by_strip);
    for (std::size_t n = 0; n < by_strip.size(); ++n) {
      if (by_strip[n] > worst / 8)
        cells.cuts[axis].push_back(std::midpoint(edges[n], edges[n + 1]));
    }
    std::ranges::sort(cells.cuts[axis]);
  }
  return cells;
}

}  // namespace

std::vector<expr::Symbol> observed_symbols(const problem::Problem& problem) {
  const std::vector<expr::Symbol> symbols = fields_in(densities_of(problem));
  return symbols.empty() ? problem.values() : symbols;
}

Integrals integrate_observables(const stage::RunContext& context, const expr::Column& times,
                                network::Cuts cuts, const GridSampler& fields,
                                const std::vector<double>& unknowns) {
  const problem::Domain& domain = context.domain();
  const int dimensions = domain.dimensions();
  const Quadrature quadrature(context, fields, unknowns);
  const auto nodes = chebyshev::gauss_legendre(nodes_across[dimensions] + 1);
  const auto coarser = gauss_lobatto(nodes_across[dimensions]);
  const problem::Features features(densities_of(context.problem()), domain.box);
  cuts[expr::T].clear();
  for (const expr::Axis axis : domain.space_axes()) {
    // Without patches to go by, cells start a few of the problem's lengths wide.
    const double count = std::min(domain.box[axis].length() / (4 * context.scales.length(axis)),
                                  std::pow(most_cells[dimensions] / 8, 1.0 / dimensions));
    if (cuts[axis].empty())
      cuts[axis] = network::spread_cuts({domain.box[axis].lower, domain.box[axis].upper}, {count});
  }

  const auto cells_at = [&](double time) {
    network::Box box = domain.box;
    box[expr::T] = {time, time};
    return network::Partition{box, features.resolve(box, cuts, problem::Axes().set().reset(expr::T),
                                                    most_cells[dimensions])};
  };
  std::vector<Tensor> values;
  std::vector<Tensor> magnitudes;
  for (auto first = times.begin(); first != times.end();) {
    // Times that need the same cells go together.
    network::Partition cells = cells_at(*first);
    const double points = static_cast<double>(cells.count()) * std::pow(nodes.size(), dimensions);
    expr::Column some{*first++};
    while (first != times.end() && points * static_cast<double>(some.size()) < batch_points / 8.0 &&
           cells_at(*first).cuts == cells.cuts) {
      some.push_back(*first++);
    }
    for (int round = 0;; ++round) {
      const Integrals fine = quadrature.by_cell(cells, some, nodes);
      const Tensor magnitude = fine.magnitudes.flatten(2).sum(2);
      if (round < most_rounds && 2 * cells.count() <= most_cells[dimensions]) {
        const Tensor gaps = quadrature.by_cell(cells, some, coarser)
                                .values.sub_(fine.values)
                                .abs_()
                                .div_(magnitude.amax(1).view({-1, 1, 1, 1, 1}))
                                .nan_to_num_(0, 0);
        if (gaps.flatten(2).sum(2).max().item<double>() >
            share * std::max(context.tolerance(), 1e-12)) {
          cells = halved(domain, cells, gaps.amax({0, 1}));
          continue;
        }
      }
      values.push_back(fine.values.flatten(2).sum(2));
      magnitudes.push_back(magnitude);
      break;
    }
  }
  return {at::cat(values, 1), at::cat(magnitudes, 1)};
}

GridSampler fourier_sampler(const stage::RunContext& context, const reference::Request& request,
                            const Tensor& answer) {
  return [&context, &request, answer](const reference::Request& wanted) {
    const expr::Column& times = request.grid.axes[expr::T];
    const Index first =
        std::ranges::lower_bound(times, wanted.grid.axes[expr::T].front()) - times.begin();
    Tensor values = answer.narrow(1, first, wanted.grid.shape()[0]);
    for (const expr::Axis axis : context.domain().space_axes()) {
      // The cardinal function of an even number of nodes.
      const auto count = static_cast<double>(request.grid.axes[axis].size());
      const Tensor angles = compute::to_tensor(wanted.grid.axes[axis])
                                .sub(compute::to_tensor(request.grid.axes[axis]).unsqueeze(1))
                                .mul_(std::numbers::pi / context.domain().box[axis].length());
      const Tensor cardinals =
          angles.mul(count).sin_().div_(angles.tan().mul_(count)).nan_to_num_(1);
      const int dimension = expr::axis_count - axis;
      values = values.movedim(dimension, -1).matmul(cardinals).movedim(-1, dimension);
    }
    return values;
  };
}

}  // namespace tppinn::march
