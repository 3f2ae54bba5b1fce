// J'J, for the Jacobian J of the weighted residuals by the parameters.
#pragma once

#include "tppinn/comm/communicator.hpp"

namespace tppinn::loss {

/// With several patches, J'J is nearly block diagonal, and each rank keeps its own patches' parts.
///
/// An interface's rows of J are `(A x - B y) / sqrt(2)`, where x and y move the two patches'
/// parameters. Their square is the least that `|A x - z|^2 + |B y - z|^2` can be over all z. So
/// each patch counts its own A as plain rows, and z is an extra unknown of the solve, through which
/// alone patches meet.
struct PatchedGram {
  /// For every patch: where its interfaces' rows lie in z, in increasing order.
  std::vector<std::vector<comm::Range>> interfaces;
  comm::Range mine{};  ///< this rank's patches
  /// [mine, n, n], on and below the diagonal, for a network's parameters and then the unknowns.
  Tensor products;
  /// [mine, a network's parameters, rows]: A' for each of its interfaces in turn, then zeros.
  Tensor interface_rows;
};

/// One of the two is there. They are views that last until the loss's next call.
struct Gram {
  Tensor whole{};  ///< for one patch: on and below the diagonal, and the same on every rank
  std::optional<PatchedGram> patched{};
};

}  // namespace tppinn::loss
