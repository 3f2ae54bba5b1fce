// A Taylor series at A / 2^s, then s doublings (Skaflestad and Wright, 2009). One exponential of
// a matrix four times the size would give the same, at 64 times the work and 16 times the memory.
#include "reference/spectral/phi.hpp"

#include <ATen/ops/eye.h>
#include <ATen/ops/where.h>

#include <cmath>

namespace tppinn::reference {
namespace {

constexpr int taylor_terms = 14;  // enough for float64 at a norm of 1/2

Phis taylor_series(const Tensor& a) {
  const Tensor identity = at::eye(a.size(1), a.options());
  Phis phi;
  Tensor sum = identity.div(std::tgamma(taylor_terms + 4)).expand_as(a);
  for (int k = taylor_terms + 2; k >= 0; --k) {
    sum = a.bmm(sum).add_(identity, 1 / std::tgamma(k + 1));
    if (k < 4) phi[k] = sum;
  }
  return phi;
}

Phis doubled(const Phis& p) {
  return {p[0].bmm(p[0]), p[0].bmm(p[1]).add_(p[1]).mul_(0.5),
          p[0].bmm(p[2]).add_(p[1]).add_(p[2]).mul_(0.25),
          p[0].bmm(p[3]).add_(p[1], 0.5).add_(p[2]).add_(p[3]).mul_(0.125)};
}

}  // namespace

std::pair<Phis, Phis> phi_functions(const Tensor& matrices) {
  // Each doubling doubles the rounding error, so each mode gets no more than it needs. The size
  // is taken from A^2, which sees through the lopsided scales of u and u_t.
  const Tensor half = matrices.mul(0.5);
  const Tensor size = half.bmm(half).abs().sum(2).amax(1).sqrt();
  const Tensor doublings = size.mul(2).log2().ceil().clamp(0, 200).nan_to_num().view({-1, 1, 1});

  Phis phi = taylor_series(half.mul(doublings.neg().exp2()));
  for (int n = 0; n < doublings.max().item<int>(); ++n) {
    const Phis next = doubled(phi);
    for (std::size_t k = 0; k < phi.size(); ++k)
      phi[k] = at::where(doublings.gt(n), next[k], phi[k]);
  }
  return {phi, doubled(phi)};
}

}  // namespace tppinn::reference
