"""What the peers' timed steps share: the weights and points that we used, and the clock."""

import argparse
import json
import resource
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import h5py
import numpy as np
from equations import PROBLEMS, Array


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    parser.add_argument("problem", type=PROBLEMS.__getitem__)
    parser.add_argument("file", help="from tppinn-probe")
    parser.add_argument("--precision", default="float64")
    parser.add_argument("--optimizer", default="adam")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--mode", default="taylor", help="how derivatives are taken")
    parser.add_argument("--chunk", type=int, default=0, help="points at a time; 0 for all")
    parser.add_argument("--compile", action="store_true")
    parser.add_argument("--share", type=int, nargs=2, default=(0, 1), help="of the points")
    return parser.parse_args()


@dataclass
class Given:
    """Points are [n, 2]: x and t, scaled to [-1, 1]. A loss is a weighted sum of squares."""

    layers: list[tuple[Array, Array]]
    scales: Array
    interior: Array
    interior_weight: float
    data: Array  # the initial and boundary points
    data_weights: Array
    data_values: Array

    @staticmethod
    def read(arguments: argparse.Namespace) -> "Given":
        part, parts = arguments.share
        with h5py.File(arguments.file) as file:
            lower, upper = file["box"][()]
            layers = [layer[()] for layer in file["layers"].values()]
            interior, *data = (block[()][:, part::parts].T for block in file["blocks"].values())
        width = 4 + arguments.problem.components  # x, y, t, weight, and values that default to 0
        rows = np.vstack([np.pad(block, ((0, 0), (0, width - block.shape[1]))) for block in data])

        def cast(array: Array) -> Array:
            return np.ascontiguousarray(array, arguments.precision)

        def scaled(block: Array) -> Array:
            return cast(2 * (block[:, [0, 2]] - lower) / (upper - lower) - 1)

        return Given(
            [(cast(layer[:, :-1].T), cast(layer[:, -1])) for layer in layers],
            cast(2 / (upper - lower)),
            scaled(interior),
            float(interior[0, 3]),
            scaled(rows),
            cast(rows[:, 3:4]),
            cast(rows[:, 4:]),
        )


def report(loss: float, gradient: Sequence[tuple[Array, Array]], step: Callable[[], None]) -> None:
    """Warms up, then reads a count of steps, so that all shares start together. Prints JSON."""
    step()
    print("ready", flush=True)
    steps = int(sys.stdin.readline())
    start = time.perf_counter()
    for _ in range(steps):
        step()
    seconds = (time.perf_counter() - start) / steps
    flat = [np.column_stack([weights.T, biases]).ravel() for weights, biases in gradient]
    result = {
        "loss": loss,
        "gradient": np.concatenate(flat).tolist(),
        "seconds": seconds,
        "megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6,
    }
    print(json.dumps(result))
