// What the equations' constant-coefficient linear terms do to a plane wave, whatever the
// boundaries.
#include <ATen/ops/imag.h>
#include <ATen/ops/linalg_eigvals.h>
#include <ATen/ops/zeros.h>

#include "reference/spectral/system.hpp"
#include "tppinn/reference/spectral.hpp"

namespace tppinn::reference {
namespace {

problem::Problem unbounded(problem::Problem problem) {
  problem.domain.periodic = {true, true, true, false};
  for (const expr::Symbol& symbol : problem.state())
    problem.initial.emplace(symbol, problem.graph->constant(0));
  return problem;
}

}  // namespace

bool is_ill_posed(const problem::Problem& problem) {
  if (problem.is_inverse()) return false;
  try {
    static_cast<void>(SplitSystem(unbounded(problem)));
    return false;
  } catch (const NotApplicable& why) {
    return dynamic_cast<const IllPosed*>(&why) != nullptr;
  }
}

Tensor frequencies(const problem::Problem& problem, const Tensor& wavenumbers) {
  try {
    const problem::Problem open = unbounded(problem);
    return at::imag(at::linalg_eigvals(SplitSystem(open).matrices(wavenumbers).linear)).neg();
  } catch (const NotApplicable&) {
    return at::zeros({wavenumbers.size(1), 1}, at::kDouble);
  }
}

}  // namespace tppinn::reference
