// A direct solver for patches on a line, by a Schur complement on their interfaces.
//
// With a and b the weighted traces on an interface's two sides, its part of the loss is
// |a - b|^2 / 2, the least of |a - z|^2 + |b - z|^2 over all z. So let each patch count its traces
// V v as plain residuals, and let z be further unknowns. With B the normal matrix of a patch's own
// residuals, its block is L L' = B + V'V. With U = L^-1 V' and the right side g,
//
//     y = L^-1 g,    (2 I - sum U'U) z = sum U'y,    v = L^-T (y + U z).
//
// The sums are over the patches. The matrix on z is banded, and every rank factors it.
#include <ATen/ops/arange.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/eye.h>
#include <ATen/ops/linalg_cholesky_ex.h>
#include <ATen/ops/linalg_solve_triangular.h>
#include <ATen/ops/zeros.h>
#include <ATen/ops/zeros_like.h>

#include "chebyshev/preconditioners.hpp"
#include "tppinn/compute/batched.hpp"
#include "tppinn/optimize/cholesky.hpp"

namespace tppinn::chebyshev {
namespace {

// On the diagonal of the interfaces' matrix. It covers the rounding in that difference.
constexpr double ridge = 1e-12;

class SchurSolver : public Preconditioner {
 public:
  explicit SchurSolver(const LeastSquares& problem)
      : mesh_(&problem.mesh()),
        inverse_factors_(at::empty({mesh_->mine.count, mesh_->size(), mesh_->size()},
                                   mesh_->device().options())),
        couplings_(problem.weighted_traces().mT().clone(at::MemoryFormat::Contiguous)) {
    eliminate(problem);
    if (couplings_.size(2) > 0) factor_interfaces();
  }

  [[nodiscard]] at::ScalarType precision() const override { return at::kDouble; }
  [[nodiscard]] bool is_direct() const override { return true; }

  [[nodiscard]] Tensor apply(const Tensor& vector) const override {
    const Tensor y =
        multiply_each(mesh_->device(), inverse_factors_, vector.narrow(1, 0, mesh_->size()));
    if (interfaces_) {
      const Tensor pulls = at::zeros({order_}, vector.options());
      pulls.index_add_(0, rows_.flatten(),
                       multiply_each(mesh_->device(), couplings_.mT(), y).flatten());
      mesh_->placement.ranks.sum(pulls);
      y.add_(multiply_each(mesh_->device(), couplings_, interfaces_->solve(pulls).take(rows_)));
    }
    Tensor x = at::zeros_like(vector);
    x.narrow(1, 0, mesh_->size()).copy_(multiply_each(mesh_->device(), inverse_factors_.mT(), y));
    return x;
  }

 private:
  void eliminate(const LeastSquares& problem) {
    const Index size = mesh_->size();
    const Tensor identity = at::eye(size, couplings_.options());
    problem.prepare_blocks();
    // Two patches fill a CPU's cache, and a GPU takes thousands.
    const Index most =
        std::max<Index>(1, mesh_->device().stream_points(size * size) / (2 * compute::granule));
    mesh_->device().on_each_worker([&](int worker) {
      const Range part = Range{0, mesh_->mine.count}.piece(worker, mesh_->device().workers());
      for (Index first = part.first; first < part.end(); first += most)
        eliminate(problem, {first, std::min(most, part.end() - first)}, identity);
    });
  }

  void eliminate(const LeastSquares& problem, Range tile, const Tensor& identity) const {
    const Tensor traces = couplings_.narrow(0, tile.first, tile.count);
    const Tensor blocks = traces.bmm(traces.mT());
    problem.add_blocks(tile, blocks);
    const Tensor scales = equilibrate(blocks);
    const Tensor factors = std::get<0>(at::linalg_cholesky_ex(blocks));
    const Tensor inverse = inverse_factors_.narrow(0, tile.first, tile.count);
    inverse.copy_(at::linalg_solve_triangular(factors, identity, /*upper=*/false))
        .mul_(scales.unsqueeze(1));
    traces.copy_(inverse.bmm(traces));
  }

  // Interface n is the lower face of patch n, so a patch's rows of z follow one another, unless it
  // is the last on a ring.
  void factor_interfaces() {
    const Index trace = couplings_.size(2) / 2;
    const Index patches = mesh_->partition.count();
    order_ = trace * (mesh_->periodic[expr::X] ? patches : patches + 1);
    std::vector<Index> starts;
    for (Index row = 0; row < order_; ++row) {
      const bool closes_ring = mesh_->periodic[expr::X] && row >= order_ - trace;
      starts.push_back(closes_ring ? 0 : std::max<Index>((row / trace) - 1, 0) * trace);
    }
    const optimize::Cholesky& matrix =
        interfaces_.emplace(comm::Communicator::self(), mesh_->device(), starts);

    const Tensor rows = at::arange(mesh_->mine.first, mesh_->mine.end())
                            .mul(trace)
                            .unsqueeze(1)
                            .add(at::arange(2 * trace))
                            .remainder(order_);
    rows_ = rows.to(couplings_.device());
    matrix.subtract_at(rows, couplings_.mT().bmm(couplings_));
    mesh_->placement.ranks.sum(matrix.storage());
    matrix.subtract_at(at::arange(order_).unsqueeze(1),
                       at::empty({order_, 1, 1}, couplings_.options()).fill_(-2 - ridge));
    interfaces_->factor();
  }

  const Mesh* mesh_;
  Tensor inverse_factors_;  // [patches, size, size]: L^-1
  Tensor couplings_;        // [patches, size, both traces]: V', and then U
  Tensor rows_;             // [patches, both traces]: where they lie in z
  Index order_ = 0;
  std::optional<optimize::Cholesky> interfaces_;
};

}  // namespace

std::unique_ptr<Preconditioner> make_schur_solver(const LeastSquares& problem) {
  return std::make_unique<SchurSolver>(problem);
}

}  // namespace tppinn::chebyshev
