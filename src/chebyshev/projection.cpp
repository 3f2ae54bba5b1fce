#include "tppinn/chebyshev/projection.hpp"

#include <ATen/ops/linalg_solve.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros.h>

#include "tppinn/chebyshev/quadrature.hpp"

namespace tppinn::chebyshev {
namespace {

/// By least squares on a face or in the slab: [sets of components, patches, components, terms].
Tensor fit(const Mesh& mesh, const std::optional<Face>& face, const Sampler& state) {
  const Terms terms = terms_on(mesh.terms, face);
  const Quadrature rule = mesh.rule(face);
  const Tensor basis = basis_at(terms, rule.points());
  const Tensor weighted = basis.mul(rule.weights().flatten());
  const Index components = std::ssize(mesh.amplitudes);
  const Tensor values = state(mesh.place(rule.points(), mesh.members({})));
  return values.view({values.size(0) / components, components, mesh.mine.count, basis.size(1)})
      .matmul(at::linalg_solve(weighted.mm(basis.t()), weighted).t())
      .div(compute::to_tensor(mesh.amplitudes).view({-1, 1, 1}))
      .transpose(1, 2);
}

}  // namespace

// Terms are in the order of their degrees in time, so those of degree zero come first, and those of
// degree one next.
Tensor continue_state(const Mesh& mesh, const Sampler& state) {
  const Face start{expr::T, false};
  const Terms terms = terms_on(mesh.terms, start);
  const Tensor fitted = fit(mesh, start, state);
  const Tensor coefficients = at::zeros({mesh.mine.count, mesh.width()}, at::kDouble);
  const Tensor series = mesh.series(coefficients);
  series.narrow(2, 0, std::ssize(terms)).copy_(fitted[0]);
  if (fitted.size(0) > 1) {
    // The time since the start is half the slab's length times T_0 + T_1.
    std::vector<Index> to;
    std::vector<Index> from;
    for (Index n = 0; n < std::ssize(mesh.terms); ++n) {
      expr::MultiIndex term = mesh.terms[n];
      if (std::exchange(term[expr::T], 0) > 1) break;
      to.push_back(n);
      from.push_back(std::ranges::find(terms, term) - terms.begin());
    }
    series.narrow(2, 0, std::ssize(to))
        .add_(fitted[1].index_select(2, at::tensor(from)),
              mesh.partition.box[expr::T].length() / 2);
  }
  return coefficients.to(mesh.device().options());
}

Tensor project(const Mesh& mesh, const Sampler& fields) {
  Tensor coefficients = mesh.zeros();
  mesh.series(coefficients).copy_(fit(mesh, {}, fields)[0]);
  return coefficients;
}

Tensor embed(const Tensor& coefficients, const Mesh& from, const Mesh& to) {
  Tensor wider = to.zeros();
  to.series(wider).index_copy_(2, positions(from.terms, to.terms).to(wider.device()),
                               from.series(coefficients));
  return wider;
}

Tensor positions(const Terms& some, const Terms& all) {
  std::vector<Index> found;
  // Both are in one order.
  for (auto next = all.begin(); const expr::MultiIndex& term : some) {
    next = std::find(next, all.end(), term);
    found.push_back(next - all.begin());
  }
  return at::tensor(found);
}

}  // namespace tppinn::chebyshev
