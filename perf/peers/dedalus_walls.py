"""A 1D problem between walls by Dedalus: one Chebyshev basis, tau terms and a fixed time step.

Prints the time spent stepping, and the error on the grid of a run's solution.h5.
"""

import argparse
import json
import logging
import time
from typing import Any

import dedalus.public as d3
import h5py
import numpy as np
from equations import Array

# A multistep method starts at first order, so its first step is made of ones that double.
HALVINGS = 6


def droplets_start(x: Array) -> Array:
    """That of configs/quickstart.toml."""
    mu, v = -0.15, np.pi / 10

    def at_rest(place: Array) -> Array:
        return -3 * mu / (1 + np.sqrt(1 + 4.5 * mu) * np.cosh(np.sqrt(-2 * mu) * place))

    return np.exp(1j * v * x) * at_rest(x + 8) + np.exp(-1j * v * x) * at_rest(x - 8)


def droplets_force(u: Array, out: Array) -> Array:
    size = abs(u)
    return np.multiply(1j * (size * (1 - size)), u, out=out)


def burgers_start(x: Array) -> Array:
    return -np.sin(np.pi * x)


# The field's name, the equation and the start. Each nonlinear term is in its cheapest form.
PROBLEMS = {
    "droplets": ("psi", "dt(u) - 0.5j*dx(dx(u)) + taus = force(u)", droplets_start),
    "burgers": ("u", "dt(u) - 0.01/pi*dx(dx(u)) + taus = -dx(u*u)/2", burgers_start),
}


def build(arguments: argparse.Namespace, walls: tuple[float, float], dtype: Any) -> Any:
    _, equation, start = PROBLEMS[arguments.problem]
    x = d3.Coordinate("x")
    space = d3.Distributor(x, dtype=dtype)
    basis = d3.Chebyshev(x, arguments.modes, walls, dealias=arguments.dealias)
    u, taus = space.Field(name="u", bases=basis), [space.Field(), space.Field()]
    lifted = [d3.Lift(tau, basis.derivative_basis(2), -n) for n, tau in enumerate(taus, 1)]
    names = {
        "pi": np.pi,
        "taus": lifted[0] + lifted[1],
        "dx": lambda f: d3.Differentiate(f, x),
        "force": lambda f: d3.UnaryGridFunction(droplets_force, f),
    }
    problem = d3.IVP([u, *taus], namespace=names)
    for text in (equation, "u(x='left') = 0", "u(x='right') = 0"):
        problem.add_equation(text)
    u["g"] = start(space.local_grid(basis))
    return problem.build_solver(arguments.stepper)


def values_at(u: Any, x: Array) -> Array:
    """Dedalus's Chebyshev polynomials are orthonormal."""
    series = u["c"] * np.sqrt(2 / np.pi)
    series[0] /= np.sqrt(2)
    return np.polynomial.Chebyshev(series, domain=(x[0], x[-1]))(x)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problem", choices=PROBLEMS)
    parser.add_argument("truth", help="a solution.h5")
    parser.add_argument("--modes", type=int, required=True)
    parser.add_argument("--dealias", type=float, default=1)
    parser.add_argument("--stepper", required=True)
    parser.add_argument("--steps", type=int, required=True, help="between two output times")
    arguments = parser.parse_args()
    logging.disable(logging.INFO)
    with h5py.File(arguments.truth) as file:
        x, t, truth = (file[name][()] for name in ("x", "t", PROBLEMS[arguments.problem][0]))

    solver = build(arguments, (x[0], x[-1]), truth.dtype.type)
    step = (t[1] - t[0]) / arguments.steps
    answer = [values_at(solver.state[0], x)]
    # The first step plans the transforms and factors the matrix, and so counts as set-up.
    for halvings in (HALVINGS, *range(HALVINGS, 0, -1)):
        solver.step(step / 2**halvings)
    seconds = 0.0
    for n in range(1, len(t)):
        begun = time.perf_counter()
        for _ in range(arguments.steps - (n == 1)):
            solver.step(step)
        seconds += time.perf_counter() - begun
        answer.append(values_at(solver.state[0], x))
    error = np.linalg.norm(answer - truth) / np.linalg.norm(truth)
    print(json.dumps({"seconds": seconds, "error": error, "steps": arguments.steps * (len(t) - 1)}))


main()
