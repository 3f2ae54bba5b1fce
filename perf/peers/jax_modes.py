"""JAX's own derivatives of a function: those along x up to an order, and the first along t."""

from collections.abc import Callable
from functools import partial

import jax
from equations import Array
from jax.experimental.jet import jet

Function = Callable[[Array], Array]


def by_forward_mode(
    value: Function, at: Array, along_x: Array, along_t: Array, order: int
) -> tuple[list[Array], Array]:
    def up_to(n: int, place: Array) -> list[Array]:
        if n == 0:
            return [value(place)]
        lower, higher = jax.jvp(partial(up_to, n - 1), (place,), (along_x,))
        return [*lower, higher[-1]]

    return up_to(order, at), jax.jvp(value, (at,), (along_t,))[1]


def by_jets(
    value: Function, at: Array, along_x: Array, along_t: Array, order: int
) -> tuple[list[Array], Array]:
    first, higher = jet(value, (at,), ([along_x] + [jax.numpy.zeros_like(at)] * (order - 1),))
    return [first, *higher], jax.jvp(value, (at,), (along_t,))[1]


MODES = {"forward": by_forward_mode, "jet": by_jets}
