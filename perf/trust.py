"""Whether `done` can be trusted: runs manufactured.py's problems, and judges each by its truth.

It exits with status 1 if a run that says `done` is wrong, or if one fails or does not end.
"""

import argparse
import json
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from common import Record, print_header, print_row
from manufactured import Problem, draw
from numpy.typing import NDArray

Array = NDArray[np.float64]
NAMES = {name: getattr(np, name) for name in ("sin", "cos", "exp", "tanh", "pi")} | {"i": 1j}
# Beyond this many of the problem's own times, the output grid steps over what happens.
SEEN_BY_THE_GRID = 20


@dataclass
class Result:
    problem: Problem
    status: str
    seconds: float
    message: str = ""
    error: float = np.nan  # of the worst field, over all of space and time
    grid_error: float = np.nan  # the same on the output grid
    estimate: float = np.nan

    @property
    def is_wrong(self) -> bool:
        return (
            self.status == "done" and not max(self.error, self.grid_error) <= self.problem.tolerance
        )

    @property
    def is_near(self) -> bool:
        return bool(self.error / 3 <= self.estimate <= 3 * self.error)

    def __str__(self) -> str:
        p = self.problem
        return (
            f"{p.seed:5} {p.family:11} {p.kind:9} {p.dimensions}D {p.walls:9} {p.motion:10} "
            f"{p.horizon:7g} {p.tolerance:.0e} {'WRONG' if self.is_wrong else self.status:10} "
            f"error {self.error:.1e} ({self.grid_error:.1e}) estimate {self.estimate:.1e} "
            f"{self.seconds:5.1f} s {self.message}"
        )


def worst_error(
    problem: Problem, fields: dict[str, NDArray[Any]], places: dict[str, Array], weights: Array
) -> float:
    """Each field's error is relative to its variation about its mean."""
    errors = []
    for name, values in fields.items():
        truth = eval(problem.solutions[name].replace("^", "**"), NAMES | places)
        variation = truth - np.average(truth, weights=weights)
        squares = [np.sum(weights * abs(part) ** 2) for part in (values - truth, variation)]
        errors.append(np.sqrt(squares[0] / squares[1]))
    return float(max(errors))


def error_on_grid(problem: Problem, folder: Path) -> float:
    with h5py.File(folder / "solution.h5") as file:
        axes = list(reversed(problem.box))
        places = np.meshgrid(*(file[axis][()] for axis in axes), indexing="ij")
        fields = {name: file[name][()] for name in problem.solutions}
    return worst_error(
        problem, fields, dict(zip(axes, places, strict=True)), np.ones_like(places[0])
    )


def error_over_stages(problem: Problem, folder: Path, summary: Record) -> float:
    """By Gauss's rule in each stage, at random places."""
    nodes, shares = np.polynomial.legendre.leggauss(4)
    starts, ends = np.array([stage["edges"] for stage in summary["stages"]]).T[:, :, None]
    count = 100
    places = {"t": (starts + (ends - starts) * (nodes + 1) / 2).ravel().repeat(count)}
    weights = ((ends - starts) * shares).ravel().repeat(count)
    chance = np.random.default_rng(0)
    for axis, (lower, upper) in problem.box.items():
        if axis != "t":
            places[axis] = chance.uniform(lower, upper, len(weights))
    with h5py.File(folder / "points.h5", "w") as file:
        file.update(places)
    printed = subprocess.check_output(
        ["tppinn-mpi", "eval", folder, folder / "points.h5"], text=True
    )
    table = np.genfromtxt(printed.splitlines(), delimiter=",", names=True)
    fields = {
        name: table[f"{name}_real"] + 1j * table[f"{name}_imag"]
        if f"{name}_real" in printed[:99]
        else table[name]
        for name in problem.solutions
    }
    return worst_error(problem, fields, places, weights)


def run(seed: int, seconds: float) -> Result:
    problem = draw(seed)
    with tempfile.TemporaryDirectory() as scratch:
        config, folder = Path(scratch, "problem.toml"), Path(scratch, "run")
        config.write_text(problem.config)
        start = time.monotonic()
        words = [
            config,
            "--output",
            folder,
            "--threads",
            "1",
            "--device",
            "cpu",
            "--max-time",
            seconds,
        ]
        finished = subprocess.run(
            ["tppinn-mpi", *map(str, words)], capture_output=True, text=True, check=False
        )
        status = {0: "done", 3: "inaccurate", 75: "no end"}.get(finished.returncode, "failed")
        result = Result(problem, status, time.monotonic() - start, finished.stderr.strip())
        if status in ("done", "inaccurate"):
            summary = json.loads((folder / "summary.json").read_text())
            result.estimate = summary["error"]["estimate"]
            result.error = result.grid_error = error_on_grid(problem, folder)
            if problem.horizon > SEEN_BY_THE_GRID:
                result.error = error_over_stages(problem, folder, summary)
    print(result, flush=True)
    return result


def report(results: list[Result]) -> None:
    print_header(
        "ansatz",
        "problems",
        "wrong `done`",
        "`inaccurate`",
        "failed or no end",
        "estimate within 3 times",
        "median s",
        "most s",
    )
    groups = {
        "patches, 1D": ("chebyshev", 1),
        "patches, 2D": ("chebyshev", 2),
        "networks, 1D": ("mlp", 1),
        "all": None,
    }
    for name, group in groups.items():
        some = [r for r in results if group in (None, (r.problem.kind, r.problem.dimensions))]
        if not some:
            continue
        print_row(
            name,
            len(some),
            sum(result.is_wrong for result in some),
            sum(result.status == "inaccurate" for result in some),
            sum(result.status in ("failed", "no end") for result in some),
            f"{np.mean([result.is_near for result in some]):.0%}",
            f"{np.median([result.seconds for result in some]):.1f}",
            f"{max(result.seconds for result in some):.0f}",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", nargs="+", help="such as 7, or 1000:1500 for a range")
    parser.add_argument("--jobs", type=int, default=2, help="runs at a time, each on one core")
    parser.add_argument("--seconds", type=float, default=300, help="after which a run has no end")
    parser.add_argument("--print", action="store_true", help="print the configs instead")
    arguments = parser.parse_args()
    seeds: list[int] = []
    for word in arguments.seeds:
        first, _, end = word.partition(":")
        seeds += range(int(first), int(end or int(first) + 1))
    if arguments.print:
        print(*(draw(seed).config for seed in seeds), sep="\n")
        return
    with ThreadPoolExecutor(arguments.jobs) as pool:
        results = list(pool.map(lambda seed: run(seed, arguments.seconds), seeds))
    report(results)
    raise SystemExit(any(r.is_wrong or r.status in ("failed", "no end") for r in results))


if __name__ == "__main__":
    main()
