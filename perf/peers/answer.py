"""What the peers' runs to an answer share: the reference, and a log of error against time."""

import argparse
import json
import os
import time
from collections.abc import Callable

import h5py
import numpy as np
from equations import PROBLEMS, Array


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    parser.add_argument("problem", type=PROBLEMS.__getitem__)
    parser.add_argument("file", help="a solution.h5 that is far better than the errors sought")
    parser.add_argument("--seconds", type=float, required=True)
    parser.add_argument("--optimizer", default="")
    parser.add_argument("--mode", default="forward", help="how jinns takes derivatives")
    parser.add_argument("--hidden", type=int, nargs="+", default=[20, 20, 20])
    parser.add_argument("--points", type=int, default=2000)
    parser.add_argument("--damping", type=float, default=1e-6)
    return parser.parse_args()


class Watch:
    """Its clock starts after compiling and the first step, and stops while the error is taken."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        with h5py.File(arguments.file) as file:
            field = file.get("reference", file)["psi" if "psi" in file else "u"][::4]
            x, t = np.meshgrid(file["x"][()], file["t"][::4])
        self.x, self.t = x.ravel(), t.ravel()
        self.wanted = field.view(float).reshape(len(self.x), -1)
        self.limit = arguments.seconds
        self.start = 0.0
        self.next_look = 0.0

    def look(self, predict: Callable[[], Array]) -> None:
        """Prints a line of JSON, unless it has just done so. Ends the process when time is up."""
        before = time.perf_counter()
        self.start = self.start or before
        seconds = before - self.start
        if seconds < self.next_look:
            return
        error = np.linalg.norm(predict() - self.wanted) / np.linalg.norm(self.wanted)
        print(
            json.dumps({"seconds": seconds, "error": float(error), "clock": time.time()}),
            flush=True,
        )
        if seconds > self.limit:
            os._exit(0)  # an exception would not get out of a compiled loop
        self.next_look = min(1.03 * seconds + 0.01, self.limit)
        self.start += time.perf_counter() - before
