"""The benchmark's problems, for any array library. `xp` is numpy, jax.numpy or torch."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

Array = Any
Library = Any


def burgers(xp: Library, u: Sequence[Array], u_t: Array) -> Array:
    """`u[n]` is the nth derivative along x. The last axis holds the components."""
    return u_t + u[0] * u[1] - 0.01 / math.pi * u[2]


def droplet(xp: Library, u: Sequence[Array], u_t: Array) -> Array:
    density = (u[0] * u[0]).sum(-1)[..., None]
    i_u_t = xp.stack([-u_t[..., 1], u_t[..., 0]], -1)
    return i_u_t + u[2] / 2 + (xp.sqrt(density) - density) * u[0]


def kdv5(xp: Library, u: Sequence[Array], u_t: Array) -> Array:
    return u_t + u[5] + 15 * (u[1] * u[2] + u[0] * u[3]) + 45 * u[0] ** 2 * u[1]


def burgers_start(xp: Library, x: Array, t: Array) -> Array:
    return -xp.sin(math.pi * x)[..., None]


def droplets_start(xp: Library, x: Array, t: Array) -> Array:
    def at_rest(place: Array, norm: float) -> Array:
        mu = -2 / 9 + 8 / 9 * math.exp(-2 - 1.5 * norm)
        return -3 * mu / (1 + math.sqrt(1 + 4.5 * mu) * xp.cosh(math.sqrt(-2 * mu) * place))

    left, right = at_rest(x + 10, 0.2), at_rest(x - 10, 0.1)
    return xp.stack([xp.cos(0.2 * x) * (left + right), xp.sin(0.2 * x) * (left - right)], -1)


def solitons(xp: Library, x: Array, t: Array) -> Array:
    """Twice the second derivative of the logarithm of a sum of exponentials."""
    a, b = 1.0, 0.8
    overlap = (a - b) ** 2 * (a * a - a * b + b * b) / ((a + b) ** 2 * (a * a + a * b + b * b))
    first, second = xp.exp(a * x - a**5 * t), xp.exp(b * x - b**5 * t)
    terms = ((0.0, 1.0), (a, first), (b, second), (a + b, overlap * first * second))
    f, f_x, f_xx = (sum(rate**n * term for rate, term in terms) for n in range(3))
    return 2 * xp.stack([f_xx / f - (f_x / f) ** 2], -1)


@dataclass(frozen=True)
class Problem:
    residual: Callable[[Library, Sequence[Array], Array], Array]
    given: Callable[[Library, Array, Array], Array]  # of x and t: right at the start and the ends
    order: int
    components: int
    x: tuple[float, float]
    t: tuple[float, float]
    is_periodic: bool = False

    def inputs(self, xp: Library, x: Array, t: Array) -> Array:
        """What a network that is trained to an answer takes."""
        s, tau = (2 * (v - a) / (b - a) - 1 for v, (a, b) in ((x, self.x), (t, self.t)))
        along_x = [xp.cos(math.pi * s), xp.sin(math.pi * s)] if self.is_periodic else [s]
        return xp.stack([*along_x, tau], -1)


PROBLEMS = {
    "burgers": Problem(burgers, burgers_start, 2, 1, (-1, 1), (0, 0.99)),
    "collision-slow": Problem(droplet, droplets_start, 2, 2, (-30, 30), (0, 90), is_periodic=True),
    "kdv5-two": Problem(kdv5, solitons, 5, 1, (-20, 20), (-5, 5)),
}
