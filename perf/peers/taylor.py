"""Taylor-mode derivatives of a tanh network, written out, for any array library."""

import math
from collections.abc import Sequence

from equations import Array, Library

Layers = Sequence[tuple[Array, Array]]  # weights [inputs, outputs], and biases


def values(xp: Library, layers: Layers, inputs: Array) -> Array:
    for weights, biases in layers[:-1]:
        inputs = xp.tanh(inputs @ weights + biases)
    return inputs @ layers[-1][0] + layers[-1][1]


def derivatives(
    xp: Library, layers: Layers, inputs: Array, scales: Array, order: int, stacked: bool
) -> tuple[list[Array], Array]:
    """Those along x up to `order`, and the first along t. `scales` are the inputs' slopes.

    With `stacked`, a layer is one matrix product for all the coefficients.
    """
    weights, biases = layers[0]
    z = [inputs @ weights + biases, scales[0] * weights[0]]
    z_t = scales[1] * weights[1]
    for weights, biases in layers[1:]:
        y = [xp.tanh(z[0])]
        slope = [1 - y[0] * y[0]]
        for k in range(1, order + 1):
            y.append(sum(j / k * z[j] * slope[k - j] for j in range(1, min(k + 1, len(z)))))
            pairs = range(k // 2 + 1)
            slope.append(sum((-1 if 2 * j == k else -2) * y[j] * y[k - j] for j in pairs))
        y.append(z_t * slope[0])
        *z, z_t = xp.stack(y) @ weights if stacked else [each @ weights for each in y]
        z[0] = z[0] + biases
    return [math.factorial(k) * each for k, each in enumerate(z)], z_t
