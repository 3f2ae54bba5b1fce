"""A run's folder, read as far as it has got."""

import csv
import io
import json
import shutil
import subprocess
import sys
import tempfile
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..files import BadInput, open_file, stage_files
from ..trained import TrainedRun
from .solution import Array, Solution, arrays_of

ANSATZ_NAMES = {"chebyshev": "Chebyshev patches", "mlp": "neural networks"}
# The times, and the points along each space axis, at which an unfinished run is evaluated, by its
# number of space coordinates.
PREVIEW_GRIDS = ((1001, 0), (201, 257), (26, 97), (7, 33))


def columns_of(text: str) -> dict[str, Array]:
    """A CSV text's whole lines, with NaN for what is no number."""
    names = next(csv.reader(io.StringIO(text)), [])
    rows = text.split("\n")[1:-1]
    table = np.genfromtxt(rows, delimiter=",", ndmin=2) if rows else np.empty((0, len(names)))
    return dict(zip(names, table.T, strict=True))


class Run:
    def __init__(self, folder: Path, chosen: dict[str, float] | None = None) -> None:
        """`chosen` has values for some of a family's parameters; the rest are typical."""
        self.folder = folder
        self.stage_files = stage_files(folder)
        summary = folder / "summary.json"
        if not summary.exists() and not self.stage_files:
            raise BadInput(f"{folder} is not a run's folder: it has no summary.json")
        self.summary: dict[str, Any] = json.loads(summary.read_bytes()) if summary.exists() else {}
        self.title = str(self.summary.get("title", folder.name))
        self.chosen = chosen or {}
        parameters = self.summary.get("parameters", {})
        if unknown := self.chosen.keys() - parameters.keys():
            raise BadInput(f"--at: {folder} has no parameter '{min(unknown)}'")
        self.member = {name: each["typical"] for name, each in parameters.items()} | self.chosen
        if self.member:
            self.title += ": " + ", ".join(f"{n} = {v:.4g}" for n, v in self.member.items())

    @property
    def ansatz(self) -> str:
        """What was trained, in words; nothing for a run from before the summary said."""
        records = self.summary.get("stages") or [self.summary.get("ansatz", {})]
        kinds = {record.get("kind") for record in records}
        return " and ".join(name for kind, name in ANSATZ_NAMES.items() if kind in kinds)

    @cached_property
    def space(self) -> list[str]:
        """The space coordinates' names. A stage's edges call them x, y and z, in this order."""
        names = self.summary.get("coordinates")
        if names is None:
            with open_file(self.stage_files[0]) as file:
                names = sorted(json.loads(file["identity"][0])["problem"]["domain"])
        return [name for name in names if len(name) == 1 and name != "t"]

    def of_stages(self, group: str) -> list[dict[str, Array]]:
        found = []
        for path in self.stage_files:
            with open_file(path) as file:
                found.append(arrays_of(file[group]))
        return found

    @cached_property
    def patch_edges(self) -> list[dict[str, Array]]:
        return self.of_stages("network/edges")

    @property
    def box(self) -> dict[str, tuple[float, float]]:
        """Each space coordinate's ends, as far as a finished stage tells them."""
        return {
            name: (edges[stored][0], edges[stored][-1])
            for edges in self.patch_edges[:1]
            for name, stored in zip(self.space, "xyz", strict=False)
        }

    @property
    def inner_edges(self) -> list[float]:
        return [float(edges["t"][0]) for edges in self.patch_edges[1:]]

    @cached_property
    def history(self) -> dict[str, Array]:
        """With a column "steps", counted over all stages."""
        path = self.folder / "history.csv"
        columns = columns_of(path.read_text()) if path.exists() else {}
        if not columns or not len(columns["step"]):
            return {}
        columns["steps"] = np.cumsum(np.maximum(np.diff(columns["step"], prepend=0), 0))
        return columns

    @cached_property
    def solution(self) -> Solution | None:
        path = self.folder / "solution.h5"
        is_current = self.summary.get("status") != "running" or not self.stage_files
        if self.chosen or not (path.exists() and is_current):
            return self.evaluate_stages() if self.stage_files else None
        return Solution.from_file(open_file(path), {n: ends[1] for n, ends in self.box.items()})

    @cached_property
    def model(self) -> TrainedRun:
        return TrainedRun(self.folder)

    def field(self, name: str, places: dict[str, Array]) -> Array:
        return self.model.evaluate(name, **places, **self.member)

    def evaluate_stages(self) -> Solution:
        """A run that is going on, or was killed, has its stages but no solution.h5 yet."""
        first, last = self.patch_edges[0], self.patch_edges[-1]
        times, nodes = PREVIEW_GRIDS[len(self.space)]
        axes = {"t": np.linspace(first["t"][0], last["t"][-1], times)}
        axes |= {name: np.linspace(*ends, nodes) for name, ends in reversed(self.box.items())}
        places = dict(zip(axes, np.ix_(*axes.values()), strict=True))
        return Solution(axes, {name: self.field(name, places) for name in self.model.fields})

    def evaluate(self, grid: dict[str, Array], expression: str) -> Array:
        """Its real part on a grid. Only the engine can read an expression."""
        axes = grid | {n: np.array([v]) for n, v in self.member.items() if n not in grid}
        points = np.stack([a.ravel() for a in np.meshgrid(*axes.values(), indexing="ij")], 1)
        program = shutil.which("tppinn-mpi", path=Path(sys.argv[0]).parent) or "tppinn-mpi"
        with tempfile.NamedTemporaryFile(suffix=".csv") as file:
            np.savetxt(file.name, points, delimiter=",", header=",".join(axes), encoding="utf-8")
            command = [
                program,
                "eval",
                str(self.folder.resolve()),
                file.name,
                f"real({expression})",
            ]
            done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
        if done.returncode != 0:
            raise BadInput(done.stderr.strip())
        *_, values = columns_of(done.stdout).values()
        return values.reshape([len(axis) for axis in grid.values()])
