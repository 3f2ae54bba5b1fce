// A second level for block Jacobi, where a change crosses many patches within a slab.
//
// Block Jacobi passes news on by one patch an iteration. A smooth error hardly shows in the loss,
// so conjugate gradients would seem to have settled with it still there. So J'J is also solved
// exactly among smooth functions: with P their coefficients, P (P'J'JP)^-1 P' is added to the
// preconditioner.
//
// The functions are B-splines in space, with knots on some of the cuts, times polynomials in time.
// They have no jumps, so P'J'JP is a sum over the patches' own blocks. Those are taken from the
// same problem on a mesh that has only the splines' low terms. Every rank factors the sum.
#include <ATen/ops/arange.h>
#include <ATen/ops/einsum.h>
#include <ATen/ops/linalg_cholesky_ex.h>
#include <ATen/ops/linalg_solve_triangular.h>
#include <ATen/ops/zeros.h>
#include <ATen/ops/zeros_like.h>

#include "chebyshev/preconditioners.hpp"
#include "tppinn/chebyshev/projection.hpp"
#include "tppinn/network/polynomials.hpp"

namespace tppinn::chebyshev {
namespace {

// Of the dense matrix. Factoring it then takes about as long as inverting a few patches' blocks.
constexpr Index most_unknowns = 1200;
// Beyond this, float32 loses a smooth function's small J'J v in the rounding of its terms.
constexpr double most_float_stiffness = 10;
constexpr int least_spline_degree = 2;

/// The B-splines along one axis.
struct Splines {
  /// With knots at every `stride`th edge.
  Splines(const std::vector<double>& edges, bool is_periodic, int degree, Index stride);

  Index count;
  Tensor series;   // [strips, terms, the splines that are not zero there]
  Tensor numbers;  // [strips, those splines]
};

/// By de Boor's recurrence, at a place in the span that has `degree` knots on each side.
std::vector<double> spline_values(std::span<const double> knots, double place) {
  const std::size_t degree = knots.size() / 2;
  std::vector<double> values{1};
  for (std::size_t order = 1; order <= degree; ++order) {
    std::vector<double> next(order + 1);
    for (std::size_t n = 0; n < order; ++n) {
      const double lower = knots[degree - order + n];
      const double rise = (place - lower) / (knots[degree + n] - lower);
      next[n] += (1 - rise) * values[n];
      next[n + 1] += rise * values[n];
    }
    values = std::move(next);
  }
  return values;
}

Splines::Splines(const std::vector<double>& edges, bool is_periodic, int degree, Index stride) {
  const Index strips = std::ssize(edges) - 1;
  const Index spans = compute::ceil_div(strips, stride);
  count = is_periodic ? spans : spans + degree;
  // Beyond the ends the knots repeat, as on a ring; between walls any would do.
  const auto knot = [&](Index n) {
    const auto turns =
        static_cast<Index>(std::floor(static_cast<double>(n) / static_cast<double>(spans)));
    if (!is_periodic) return edges[std::clamp<Index>(n * stride, 0, strips)];
    return edges[(n - (turns * spans)) * stride] +
           (static_cast<double>(turns) * (edges.back() - edges.front()));
  };
  Terms terms;
  std::vector<double> nodes;
  for (const auto& [place, weight] : gauss_legendre(degree + 1)) {
    terms.push_back(along(expr::X, static_cast<int>(nodes.size())));
    nodes.push_back(place);
  }
  std::vector<std::vector<double>> values;
  for (Index strip = 0; strip < strips; ++strip) {
    std::vector<double> knots;
    for (Index n = 1 - degree; n <= degree; ++n) knots.push_back(knot((strip / stride) + n));
    for (const double node : nodes)
      values.push_back(
          spline_values(knots, std::lerp(edges[strip], edges[strip + 1], (node + 1) / 2)));
  }
  const Tensor basis = basis_at(terms, compute::to_tensor(nodes).expand({expr::axis_count, -1}));
  series = basis.t().inverse().matmul(compute::to_tensor(values).unflatten(0, {strips, -1}));
  numbers = at::arange(strips)
                .floor_divide(stride)
                .unsqueeze(1)
                .add(at::arange(degree + 1))
                .remainder(count);
}

/// Every term up to the splines' degrees, with as many degrees in time as the mesh has for them.
Terms low_terms(const Mesh& mesh, expr::MultiIndex highest) {
  while (std::ranges::count(mesh.terms, highest) > 0) ++highest[expr::T];
  Terms terms = mesh.terms;
  std::erase_if(terms, [&](const expr::MultiIndex& term) {
    return term[expr::T] >= highest[expr::T] ||
           std::ranges::any_of(expr::all_axes,
                               [&](expr::Axis axis) { return term[axis] > highest[axis]; });
  });
  return terms;
}

class TwoLevel : public Preconditioner {
 public:
  TwoLevel(std::unique_ptr<Preconditioner> smoother, const LeastSquares& problem,
           const Tensor& coefficients, const Mesh& coarse)
      : mesh_(&problem.mesh()),
        smoother_(std::move(smoother)),
        terms_(positions(coarse.terms, mesh_->terms).to(coefficients.device())) {
    connect(coarse);
    LeastSquares low = problem.on(coarse);
    const Tensor truncated = coarse.zeros();
    coarse.series(truncated).copy_(mesh_->series(coefficients).index_select(2, terms_));
    low.linearize(truncated);
    const Tensor blocks =
        at::zeros({coarse.mine.count, coarse.size(), coarse.size()}, coefficients.options());
    low.prepare_blocks();
    low.add_blocks({0, coarse.mine.count}, blocks);
    factor(blocks.tril().add_(blocks.tril(-1).mT()));
  }

  [[nodiscard]] at::ScalarType precision() const override { return smoother_->precision(); }
  [[nodiscard]] bool is_direct() const override { return false; }

  [[nodiscard]] Tensor apply(const Tensor& vector) const override {
    Tensor result = smoother_->apply(vector);
    const Tensor low = mesh_->series(vector).index_select(2, terms_).to(at::kDouble);
    // On a GPU, index_add_ would add in another order each time.
    Tensor pulls = at::zeros_like(scales_).index_put_(
        {rows_.flatten()}, low.view(rows_.sizes()).bmm(splines_).flatten(), /*accumulate=*/true);
    mesh_->placement.ranks.sum(pulls);
    pulls = at::linalg_solve_triangular(factor_, pulls.mul_(scales_).unsqueeze(1), /*upper=*/false);
    const Tensor heights =
        at::linalg_solve_triangular(factor_.t(), pulls, /*upper=*/true).flatten().mul_(scales_);
    mesh_->series(result).index_add_(
        2, terms_,
        heights.take(rows_).bmm(splines_.mT()).view(low.sizes()).to(result.scalar_type()));
    return result;
  }

 private:
  void connect(const Mesh& coarse) {
    const expr::MultiIndex degrees = network::highest_of(coarse.terms);
    const Index layers = std::ssize(coarse.amplitudes) * (degrees[expr::T] + 1);
    const Tensor patches = at::arange(coarse.mine.first, coarse.mine.end());
    for (Index stride = 1; order_ == 0 || order_ > most_unknowns; ++stride) {
      splines_ = at::zeros({coarse.mine.count, 1, 1}, at::kDouble).add_(1);
      Tensor numbers = at::zeros({coarse.mine.count, 1}, at::kLong);
      Index count = 1;
      for (const expr::Axis axis : coarse.axes(Face{expr::T, false})) {
        const Splines line(coarse.partition.edges(axis), coarse.periodic[axis], degrees[axis],
                           stride);
        const Tensor strips = patches.floor_divide(coarse.partition.stride(axis))
                                  .remainder(coarse.partition.count(axis));
        splines_ = at::einsum("pai,pbj->pabij", {line.series.index_select(0, strips), splines_})
                       .flatten(3)
                       .flatten(1, 2);
        numbers = line.numbers.index_select(0, strips)
                      .mul(count)
                      .unsqueeze(2)
                      .add(numbers.unsqueeze(1))
                      .flatten(1);
        count *= line.count;
      }
      rows_ = numbers.mul(layers).unsqueeze(1).add(at::arange(layers).unsqueeze(1));
      if (std::exchange(order_, count * layers) == count * layers &&
          stride > coarse.partition.count())
        break;
    }
    splines_ = splines_.to(coarse.device().options());
    rows_ = rows_.to(splines_.device());
  }

  void factor(const Tensor& blocks) {
    const Index layers = rows_.size(1);
    const Index shapes = rows_.size(2);
    const Tensor products = at::einsum(
        "pai,pkalb,pbj->pkilj",
        {splines_, blocks.view({rows_.size(0), layers, shapes, layers, shapes}), splines_});
    const Tensor rows = rows_.flatten(1);
    const Tensor matrix = at::zeros({order_, order_}, blocks.options());
    matrix.view(-1).index_put_({rows.mul(order_).unsqueeze(2).add(rows.unsqueeze(1)).flatten()},
                               products.flatten(), /*accumulate=*/true);
    mesh_->placement.ranks.sum(matrix);
    scales_ = equilibrate(matrix);
    const auto [lower, info] = at::linalg_cholesky_ex(matrix);
    // Coefficients that are not finite leave block Jacobi to itself.
    if (info.item<int>() != 0) scales_.zero_();
    factor_ = info.item<int>() == 0 ? lower : matrix.zero_().fill_diagonal_(1);
  }

  const Mesh* mesh_;
  std::unique_ptr<Preconditioner> smoother_;
  Tensor terms_;    // where the low terms lie among the mesh's
  Tensor splines_;  // [patches, low terms in space, the splines that are not zero there]
  Tensor rows_;     // [patches, components and degrees in time, those splines]: of the matrix
  Index order_ = 0;
  Tensor factor_, scales_;
};

}  // namespace

std::unique_ptr<Preconditioner> make_two_level(const LeastSquares& problem,
                                               const Tensor& coefficients) {
  const Mesh& mesh = problem.mesh();
  const Continuity& continuity = problem.continuity();
  expr::MultiIndex degrees{};
  for (const expr::Axis axis : mesh.axes(Face{expr::T, false})) {
    degrees[axis] = least_spline_degree;
    for (const expr::Symbol& symbol : continuity.symbols[axis])
      degrees[axis] = std::max(degrees[axis], symbol.order[axis] + 1);
  }
  auto smoother = make_block_jacobi(problem, continuity.stiffness < most_float_stiffness);
  const Terms terms = low_terms(mesh, degrees);
  if (terms.empty()) return smoother;
  const Mesh coarse(mesh.placement, mesh.partition, mesh.periodic, terms, mesh.amplitudes);
  return std::make_unique<TwoLevel>(std::move(smoother), problem, coefficients, coarse);
}

}  // namespace tppinn::chebyshev
