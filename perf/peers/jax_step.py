"""One step of Adam or of Levenberg-Marquardt in JAX, compiled whole."""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
import optax
import taylor
from equations import Array
from jax.flatten_util import ravel_pytree
from jax.scipy.linalg import cho_factor, cho_solve
from jax_modes import MODES
from step import Given, parse_arguments, report
from taylor import Layers

arguments = parse_arguments()
jax.config.update("jax_enable_x64", arguments.precision == "float64")
jax.config.update("jax_platforms", arguments.device)
jax.config.update("jax_default_matmul_precision", "highest")
given = Given.read(arguments)
problem = arguments.problem


def equation_rows(layers: Layers, points: Array) -> Array:
    if arguments.mode in MODES:
        along_x, along_t = (jnp.zeros_like(points).at[..., n].set(given.scales[n]) for n in (0, 1))
        value = partial(taylor.values, jnp, layers)
        found = MODES[arguments.mode](value, points, along_x, along_t, problem.order)
    else:
        stacked = arguments.mode == "stacked"
        found = taylor.derivatives(jnp, layers, points, given.scales, problem.order, stacked)
    return given.interior_weight**0.5 * problem.residual(jnp, *found)


def data_rows(layers: Layers, points: Array, weights: Array, wanted: Array) -> Array:
    return jnp.sqrt(weights) * (taylor.values(jnp, layers, points) - wanted)


def loss_and_gradient(layers: Layers, interior: Array, data: Array) -> tuple[Array, Layers]:
    def part(rows: Callable[..., Array], *points: Array) -> tuple[Array, Layers]:
        found: tuple[Array, Layers] = jax.value_and_grad(
            lambda each: jnp.sum(rows(each, *points) ** 2)
        )(layers)
        return found

    def add_chunk(total: Array, points: Array) -> tuple[Array, None]:
        return jax.tree.map(jnp.add, total, part(equation_rows, points)), None

    chunks = interior.reshape(-1, arguments.chunk or len(interior), 2)
    total: tuple[Array, Layers] = jax.lax.scan(add_chunk, part(data_rows, *data), chunks)[0]
    return total


adam = optax.adam(1e-3)


def adam_step(state: Array, interior: Array, data: Array) -> Array:
    layers, moments = state
    updates, moments = adam.update(loss_and_gradient(layers, interior, data)[1], moments)
    return optax.apply_updates(layers, updates), moments


def levenberg_marquardt_step(state: Array, interior: Array, data: Array) -> Array:
    """As ours: with geodesic acceleration, and more damping until the loss falls."""
    flat, unravel = ravel_pytree(state[0])

    def rows(at: Array) -> Array:
        both = equation_rows(unravel(at), interior), data_rows(unravel(at), *data)
        return jnp.concatenate(both).ravel()

    def jacobian_of(kind: Callable[..., Array], *points: Array) -> Array:
        def one(point: Array) -> Array:
            leaves = jax.tree.leaves(jax.jacrev(kind)(state[0], *point))
            return jnp.hstack([leaf.reshape(problem.components, -1) for leaf in leaves])

        return jax.vmap(one)(points).reshape(-1, len(flat))

    jacobian = jnp.vstack([jacobian_of(equation_rows, interior), jacobian_of(data_rows, *data)])
    here = rows(flat)
    gram, slope = jacobian.T @ jacobian, here @ jacobian

    def attempt(last: Array) -> Array:
        trial = last[0] + 1
        damping = last[1] * jnp.maximum(3 * trial, 1)
        factor = cho_factor(gram + damping * jnp.eye(len(flat)))
        velocity = cho_solve(factor, -slope)
        bend = 16 * (rows(flat + velocity / 4) - 2 * here + rows(flat - velocity / 4))
        moved = flat + velocity + cho_solve(factor, -(bend @ jacobian)) / 2
        promised = (damping * velocity - slope) @ velocity
        return trial, damping, moved, here @ here - jnp.sum(rows(moved) ** 2), promised

    trial, damping, moved, gained, promised = jax.lax.while_loop(
        lambda last: ~(last[3] > 0) & (last[0] < 11), attempt, (-1, state[1], flat, 0.0, 0.0)
    )
    change = jnp.where(gained > 0.95 * promised, 0.15, jnp.where(trial == 0, 0.5, 1))
    return unravel(moved), damping * change


def main() -> None:
    data = given.data, given.data_weights, given.data_values
    layers, *points = jax.device_put((given.layers, given.interior, data))
    is_adam = arguments.optimizer == "adam"
    advance = jax.jit(adam_step if is_adam else levenberg_marquardt_step)
    state = layers, adam.init(layers) if is_adam else jnp.array(1e-3, arguments.precision)

    def step() -> None:
        nonlocal state
        state = jax.block_until_ready(advance(state, *points))

    loss, gradient = jax.device_get(jax.jit(loss_and_gradient)(layers, *points))
    report(float(loss), gradient, step)


main()
