#include "tppinn/expr/calculus.hpp"
#include "tppinn/reference/request.hpp"

namespace tppinn::reference {

Tensor sample_exact(const problem::Problem& problem, const Request& request) {
  std::vector<expr::Real> expressions;
  expressions.reserve(request.symbols.size());
  for (const expr::Symbol& symbol : request.symbols) {
    expressions.push_back(derivative(problem.reference.exact[symbol.index], symbol.order));
  }
  Tensor values = compute::to_tensor(problem::evaluate_at(expressions, request.grid.points()));
  if (!values.isfinite().all().item<bool>()) {
    throw InputError(problem.reference.origin +
                     ": the exact solution is not finite on the output grid");
  }
  return values.view(request.shape());
}

}  // namespace tppinn::reference
