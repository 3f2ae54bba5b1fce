#include "tppinn/chebyshev/projection.hpp"

#include <ATen/ops/linalg_solve.h>
#include <ATen/ops/tensor.h>

#include "tppinn/chebyshev/quadrature.hpp"

namespace tppinn::chebyshev {

// A least-squares fit on the first face. Terms are in the order of their degrees in time, so those
// of degree zero come first, and those of degree one next.
Tensor continue_state(const Mesh& mesh, const Sampler& state) {
  const Face start{expr::T, false};
  const Terms terms = terms_on(mesh.terms, start);
  const Quadrature rule = mesh.rule(start, Purpose::Fit);
  const Tensor basis = basis_at(terms, rule.points());
  const Tensor weighted = basis.mul(rule.place_weights);
  const Index components = std::ssize(mesh.amplitudes);
  const Tensor values = state(mesh.place(rule.points(), mesh.members({})));
  const Tensor fitted =
      values.view({values.size(0) / components, components, mesh.mine.count, basis.size(1)})
          .matmul(at::linalg_solve(weighted.mm(basis.t()), weighted).t())
          .div(compute::to_tensor(mesh.amplitudes).view({-1, 1, 1}))
          .transpose(1, 2);

  const Tensor coefficients = mesh.zeros().cpu();
  const Tensor series =
      coefficients.narrow(1, 0, mesh.size()).unflatten(1, {components, std::ssize(mesh.terms)});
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

}  // namespace tppinn::chebyshev
