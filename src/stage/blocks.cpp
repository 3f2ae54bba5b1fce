#include "tppinn/stage/blocks.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/searchsorted.h>

#include "tppinn/compute/random.hpp"
#include "tppinn/expr/calculus.hpp"
#include "tppinn/stage/interfaces.hpp"
#include "tppinn/stage/scaling.hpp"

namespace tppinn::stage {
namespace {

using compute::Index;
using expr::Real;
using expr::Symbol;
using loss::ResidualBlock;
using loss::Term;

// What each of a patch's streams of random points is for. The last two have one for each of x, y
// and t. The numbers are part of what a seed means, so z's are drawn under another key.
constexpr int for_interior = 0;
constexpr int for_ends = 1;
constexpr int for_interfaces = for_ends + 3;
constexpr int stream_count = for_interfaces + 3;

class Builder {
 public:
  Builder(const RunContext& context, const Handoff& handoff, const BlockPlan& plan,
          expr::Graph& graph)
      : context_(context),
        problem_(context.config.family ? context.config.family->problem : context.problem()),
        plan_(plan),
        partition_(plan.architecture.partition()),
        graph_(graph),
        scaling_(context, handoff, plan.architecture) {}

  void add_interior(Index patch) {
    const Index count =
        comm::Range{0, plan_.interior_points}.piece(patch, partition_.count()).count;
    loss::DrawnPoints points = drawn(patch, count, for_interior);
    points.follows_residual =
        plan_.follows_residual && partition_.count() == 1 && !points.crowds_faces;
    ResidualBlock& block = add_block(Term::Pde, points, {patch});
    for (std::size_t n = 0; n < problem_.equations.size(); ++n) {
      add(block, problem_.equations[n], scaling_.equation(n, patch));
    }
  }

  void add_conditions(Index patch, expr::Axis axis, bool is_upper) {
    ResidualBlock& block = add_block(Term::Boundary, end_points(patch, axis, is_upper), {patch});
    for (std::size_t n = 0; n < problem_.boundary.size(); ++n) {
      const problem::BoundaryCondition& condition = problem_.boundary[n];
      if (condition.axis != axis || condition.is_upper != is_upper) continue;
      add(block, condition.equation, scaling_.condition(n, patch));
    }
  }

  /// Ties the two ends of a periodic axis that has no cuts.
  void add_seam(Index patch, expr::Axis axis) {
    network::Sites sites{patch};
    sites.shift[axis] = problem_.domain.box[axis].length();
    ResidualBlock& block = add_block(Term::Boundary, end_points(patch, axis, false), sites);
    for (const Symbol& symbol : continuous(problem_, axis))
      add(block, {jump(symbol, graph_.constant(1), graph_.constant(1))},
          scaling_.symbol(symbol, patch));
  }

  void add_interface(Index patch, Index next, expr::Axis axis) {
    const bool wraps = next < patch;
    const Index count = interface_points(problem_.domain, plan_.architecture, axis);
    for (const bool is_lower : {true, false}) {
      const auto [own, other] = is_lower ? std::pair(patch, next) : std::pair(next, patch);
      loss::DrawnPoints points =
          on_face(drawn(own, count, for_interfaces, axis), own, axis, is_lower);
      points.key = drawn(patch, count, for_interfaces, axis).key;
      network::Sites sites{own, other};
      if (wraps) sites.shift[axis] = (is_lower ? -1 : 1) * problem_.domain.box[axis].length();
      ResidualBlock& block = add_block(Term::Boundary, points, sites);
      block.interface = interfaces_;
      for (const Symbol& symbol : continuous(problem_, axis)) {
        const auto factors = flux_factors(
            problem_, symbol, {partition_.box_of(patch), partition_.box_of(next)}, axis, graph_);
        add(block, {jump(symbol, factors[is_lower ? 0 : 1], factors[is_lower ? 1 : 0])},
            scaling_.jump(symbol, patch, next, axis));
      }
    }
    ++interfaces_;
  }

  /// The symbols against the data rows of stored points.
  void add_data(Term term, const std::vector<Symbol>& symbols, const loss::StoredPoints& points) {
    for_each_patch(term, points, [&](ResidualBlock& block) {
      for (int n = 0; n < std::ssize(symbols); ++n) {
        add(block, {graph_.variable(symbols[n]) - wanted(term, symbols[n], n)},
            scaling_.symbol(symbols[n], block.sites.patch));
      }
    });
  }

  /// Drawn points, each moved to the nearest place where the reference is known.
  void add_measured(Index patch, const Trace& trace, bool is_upper) {
    const Tensor rows =
        loss::draw_points(context_.device(), end_points(patch, trace.axis, is_upper), 0);
    Tensor place = rows[0].mul(0).to(at::kLong);
    for (const expr::Axis axis : std::views::reverse(expr::all_axes)) {
      const Tensor nodes = compute::to_tensor(trace.request.grid.axes[axis]);
      const Tensor nearest =
          at::searchsorted(nodes.slice(0, 1).add(nodes.slice(0, 0, -1)).div(2), rows[axis]);
      rows[axis].copy_(nodes.index_select(0, nearest));
      place = place.mul(nodes.numel()).add(nearest);
    }
    add_data(Term::Boundary, trace.request.symbols,
             {at::cat({rows, trace.values.flatten(1).index_select(1, place)})});
  }

  void add_observations(const problem::Observations& observed) {
    const Tensor given = compute::to_tensor(observed.rows);
    const Tensor values = given.slice(0, -1);
    const Tensor weights =
        values.mul(0).add(plan_.data_weight / static_cast<double>(values.numel()));
    const Real quantity = observed.quantity;
    const double spread = values.square().mean().sqrt().item<double>();
    for_each_patch(Term::Observations, {at::cat({given.slice(0, 0, -1), weights, values})},
                   [&](ResidualBlock& block) {
                     const bool is_field = quantity.op() == expr::Op::Variable;
                     add(block, {quantity - problem_.graph->variable(Symbol::datum(0))},
                         is_field ? scaling_.symbol(quantity.symbol(), block.sites.patch)
                                  : (spread > 0 ? spread : 1));
                   });
  }

  std::vector<ResidualBlock> finish() && {
    std::erase_if(blocks_, [](const ResidualBlock& block) { return block.residuals.empty(); });
    return std::move(blocks_);
  }

 private:
  [[nodiscard]] Real jump(const Symbol& symbol, Real own, Real other) const {
    return own * graph_.variable(symbol) -
           other * graph_.variable(Symbol::field(symbol.index, symbol.order, 1));
  }

  /// Column n of the data; but initial data that involves unknowns moves with them.
  [[nodiscard]] Real wanted(Term term, const Symbol& symbol, int n) const {
    if (term != Term::Initial || !problem_.is_inverse() || problem_.unknowns.empty() ||
        !problem_.initial.at(symbol).is_trained())
      return graph_.variable(Symbol::datum(n));
    return copied({problem_.initial.at(symbol)}).front();
  }

  ResidualBlock& add_block(Term term, std::variant<loss::DrawnPoints, loss::StoredPoints> points,
                           const network::Sites& sites) {
    return blocks_.emplace_back(
        ResidualBlock{.term = term, .residuals = {}, .points = std::move(points), .sites = sites});
  }

  /// Gives `fill` a new block for each patch in which some of the stored points lie.
  template <class Fill>
  void for_each_patch(Term term, const loss::StoredPoints& points, const Fill& fill) {
    const std::vector<Tensor> members = partition_.sort(points.rows);
    for (Index patch = 0; patch < partition_.count(); ++patch) {
      if (members[patch].numel() == 0) continue;
      const loss::StoredPoints own{points.rows.index_select(1, members[patch]), points.sets};
      fill(add_block(term, own, {patch}));
    }
  }

  /// Into the blocks' graph, where a family's parameters are the first rows of data.
  [[nodiscard]] std::vector<Real> copied(const std::vector<Real>& expressions) const {
    const auto parameters = static_cast<int>(plan_.architecture.chart.ranges.size());
    return substitute(expressions, graph_, [&](Symbol symbol) {
      if (symbol.kind == Symbol::Kind::Datum) symbol.index += parameters;
      if (symbol.kind == Symbol::Kind::Unknown && parameters > 0) symbol.kind = Symbol::Kind::Datum;
      return graph_.variable(symbol);
    });
  }

  void add(ResidualBlock& block, const std::vector<Real>& residuals, double size) const {
    double factor = 1 / size;
    if (const auto& weights = plan_.weights) {
      factor = std::sqrt(
          std::array{weights->pde, weights->initial, weights->boundary, weights->observations}.at(
              static_cast<int>(block.term)));
    }
    for (const Real residual : copied(residuals)) block.residuals.push_back(factor * residual);
  }

  // Errors add in squares over time, and are a mean over space.
  [[nodiscard]] loss::DrawnPoints drawn(Index patch, Index count, int use,
                                        expr::Axis axis = expr::X) const {
    const int stream = use + std::min(axis, expr::Z);
    return {.box = partition_.box_of(patch),
            .count = std::max<Index>(count, 1),
            .key = compute::derive_key(axis == expr::Z ? ~plan_.key : plan_.key,
                                       (patch * stream_count) + stream),
            .crowds_faces = !plan_.architecture.degrees.empty(),
            .weight = partition_.share_of_space(patch),
            .ranges = plan_.architecture.chart.ranges};
  }

  [[nodiscard]] loss::DrawnPoints on_face(loss::DrawnPoints points, Index patch, expr::Axis axis,
                                          bool is_upper) const {
    compute::Interval& side = points.box[axis];
    side.lower = side.upper = is_upper ? side.upper : side.lower;
    if (axis != expr::T) points.weight /= partition_.share(patch, axis);
    return points;
  }

  // In a single patch both ends share a key, and so their times.
  [[nodiscard]] loss::DrawnPoints end_points(Index patch, expr::Axis axis, bool is_upper) const {
    const Index count = plan_.boundary_points * partition_.count(axis) / partition_.count();
    return on_face(drawn(patch, count, for_ends, axis), patch, axis, is_upper);
  }

  const RunContext& context_;
  const problem::Problem& problem_;
  const BlockPlan& plan_;
  network::Partition partition_;
  expr::Graph& graph_;
  ResidualScaling scaling_;
  std::vector<ResidualBlock> blocks_;
  Index interfaces_ = 0;
};

void add_faces(Builder& builder, const RunContext& context,
               const network::Architecture& architecture, Index patch, expr::Axis axis) {
  const Index count = architecture.partition().count(axis);
  const Index position = architecture.partition().position(patch, axis);
  const bool is_periodic = context.domain().periodic[axis];
  if (const auto next = next_patch(context.domain(), architecture.partition(), patch, axis))
    builder.add_interface(patch, *next, axis);
  if (is_periodic && count == 1 && !architecture.chart.periodic[axis])
    builder.add_seam(patch, axis);
  for (const bool is_upper : {false, true}) {
    if (position != (is_upper ? count - 1 : 0)) continue;
    builder.add_conditions(patch, axis, is_upper);
    for (const Trace& trace : context.traces) {
      if (trace.axis == axis) builder.add_measured(patch, trace, is_upper);
    }
  }
}

}  // namespace

std::vector<ResidualBlock> make_blocks(const RunContext& context, const Handoff& handoff,
                                       const loss::StoredPoints& initial_points,
                                       const BlockPlan& plan, expr::Graph& graph) {
  Builder builder(context, handoff, plan, graph);
  const Index patches = plan.architecture.partition().count();
  for (Index patch = 0; patch < patches; ++patch) builder.add_interior(patch);
  builder.add_data(Term::Initial, handoff.symbols, initial_points);
  for (Index patch = 0; patch < patches; ++patch) {
    for (const expr::Axis axis : expr::all_axes)
      add_faces(builder, context, plan.architecture, patch, axis);
  }
  for (const problem::Observations& observed : context.problem().observations) {
    builder.add_observations(observed);
  }
  return std::move(builder).finish();
}

}  // namespace tppinn::stage
