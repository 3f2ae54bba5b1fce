#include "tppinn/march/blocks.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/searchsorted.h>

#include "tppinn/compute/random.hpp"
#include "tppinn/expr/calculus.hpp"

namespace tppinn::march {
namespace {

using expr::Real;
using expr::Symbol;
using loss::ResidualBlock;
using loss::Term;

/// A residual r makes an error of about r (f dt)^m over a stage of length dt, in an equation of
/// order m in time. This is f, from comparing local and true errors on the shipped problems: a
/// residual changes sign, so much of it cancels, and more when it is integrated twice.
double response_fraction(const problem::Problem& problem) {
  return std::ranges::max(problem.time_orders) == 1 ? 0.6 : 0.12;
}

class Builder {
 public:
  Builder(const Setting& setting, const Handoff& handoff, const BlockPlan& plan, expr::Graph& graph)
      : setting_(setting),
        problem_(setting.problem()),
        plan_(plan),
        graph_(graph),
        sizes_(handoff.amplitudes),
        response_time_(response_fraction(problem_) * plan.time.length()) {
    // Fields keep their proportions, but an error counts against the size of the whole solution.
    double peak = 0;
    for (const problem::Field& field : problem_.fields)
      peak = std::hypot(peak, sizes_[field.component]);
    for (double& size : sizes_) size *= handoff.size / peak;
  }

  [[nodiscard]] ResidualBlock interior() const {
    loss::DrawnPoints points = drawn(plan_.interior_points, 0);
    points.follows_residual = plan_.follows_residual;
    ResidualBlock block{.term = Term::Pde, .residuals = {}, .points = points};
    for (std::size_t n = 0; n < problem_.equations.size(); ++n) {
      add(block, problem_.equations[n], setting_.scales.equation_size(n, sizes_, response_time_));
    }
    return block;
  }

  /// The symbols against the data rows of stored points.
  [[nodiscard]] ResidualBlock data(Term term, const std::vector<Symbol>& symbols,
                                   const Tensor& rows) const {
    ResidualBlock block{.term = term, .residuals = {}, .points = loss::StoredPoints{rows}};
    for (int n = 0; n < std::ssize(symbols); ++n) {
      add(block, {graph_.variable(symbols[n]) - graph_.variable(Symbol::datum(n))},
          size_of(symbols[n]));
    }
    return block;
  }

  [[nodiscard]] ResidualBlock conditions(expr::Axis axis, bool is_upper) const {
    ResidualBlock block{.term = Term::Boundary, .residuals = {}, .points = face(axis, is_upper)};
    for (std::size_t n = 0; n < problem_.boundary.size(); ++n) {
      const problem::BoundaryCondition& condition = problem_.boundary[n];
      if (condition.axis != axis || condition.is_upper != is_upper) continue;
      add(block, condition.equation, setting_.scales.condition_size(n, sizes_, response_time_));
    }
    return block;
  }

  /// The jump across the seam in each derivative below the equations' order.
  [[nodiscard]] ResidualBlock seam(expr::Axis axis) const {
    ResidualBlock block{.term = Term::Boundary, .residuals = {}, .points = face(axis, false)};
    block.site_shift[axis] = problem_.domain.box[axis].length();
    for (Symbol here : problem_.values()) {
      for (; here.order[axis] < std::max(1, problem_.order(problem_.field_of(here.index), axis));
           ++here.order[axis]) {
        const Symbol across = Symbol::field(here.index, here.order, 1);
        add(block, {graph_.variable(here) - graph_.variable(across)}, size_of(here));
      }
    }
    return block;
  }

  /// Drawn points, each moved to the nearest place where the reference is known.
  [[nodiscard]] ResidualBlock measured(const Trace& trace, bool is_upper) const {
    const Tensor rows = loss::draw_points(setting_.device(), face(trace.axis, is_upper), 0);
    Tensor place = rows[0].mul(0).to(at::kLong);
    for (const expr::Axis axis : {expr::T, expr::Y, expr::X}) {
      const Tensor nodes = compute::to_tensor(trace.request.grid.axes[axis]);
      const Tensor nearest =
          at::searchsorted(nodes.slice(0, 1).add(nodes.slice(0, 0, -1)).div(2), rows[axis]);
      rows[axis].copy_(nodes.index_select(0, nearest));
      place = place.mul(nodes.numel()).add(nearest);
    }
    return data(Term::Boundary, trace.request.symbols,
                at::cat({rows, trace.values.flatten(1).index_select(1, place)}));
  }

 private:
  [[nodiscard]] double size_of(const Symbol& symbol) const {
    return setting_.scales.size_of(symbol, sizes_, response_time_);
  }

  void add(ResidualBlock& block, const std::vector<Real>& residuals, double size) const {
    double factor = 1 / size;
    if (const auto& weights = plan_.weights) {
      factor = std::sqrt(std::array{weights->pde, weights->initial, weights->boundary}.at(
          static_cast<int>(block.term)));
    }
    const auto unchanged = [](const Symbol& /*symbol*/) { return std::nullopt; };
    for (const Real residual : substitute(residuals, graph_, unchanged))
      block.residuals.push_back(factor * residual);
  }

  [[nodiscard]] loss::DrawnPoints drawn(compute::Index count, int stream) const {
    loss::DrawnPoints points{
        .box = problem_.domain.box, .count = count, .key = compute::derive_key(plan_.key, stream)};
    points.box[expr::T] = plan_.time;
    return points;
  }

  // Both ends share a key, and so their times.
  [[nodiscard]] loss::DrawnPoints face(expr::Axis axis, bool is_upper) const {
    loss::DrawnPoints points = drawn(plan_.boundary_points, 1 + axis);
    compute::Interval& side = points.box[axis];
    side.lower = side.upper = is_upper ? side.upper : side.lower;
    return points;
  }

  const Setting& setting_;
  const problem::Problem& problem_;
  const BlockPlan& plan_;
  expr::Graph& graph_;
  std::vector<double> sizes_;
  double response_time_;
};

}  // namespace

std::vector<ResidualBlock> make_blocks(const Setting& setting, const Handoff& handoff,
                                       const Tensor& initial_points, const BlockPlan& plan,
                                       expr::Graph& graph) {
  const Builder builder(setting, handoff, plan, graph);
  std::vector blocks{builder.interior(),
                     builder.data(Term::Initial, handoff.symbols, initial_points)};
  for (const expr::Axis axis : setting.domain().space_axes()) {
    if (setting.domain().periodic[axis] && !plan.exact_periodicity)
      blocks.push_back(builder.seam(axis));
    for (const bool is_upper : {false, true}) blocks.push_back(builder.conditions(axis, is_upper));
  }
  for (const Trace& trace : setting.traces) {
    for (const bool is_upper : {false, true}) blocks.push_back(builder.measured(trace, is_upper));
  }
  std::erase_if(blocks, [](const ResidualBlock& block) { return block.residuals.empty(); });
  return blocks;
}

}  // namespace tppinn::march
