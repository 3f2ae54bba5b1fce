"""A run's folder, read as far as it has got."""

import csv
import io
import json
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
FORMAT_VERSION = 1


class BadInput(Exception):
    """What the user asked for cannot be drawn; the message says why."""


@dataclass
class Solution:
    """Fields are shaped [t, x] or [t, y, x], and series [t]."""

    axes: dict[str, Array]
    fields: dict[str, Array]
    groups: dict[str, dict[str, Array]] = field(default_factory=dict)

    @property
    def is_2d(self) -> bool:
        return "y" in self.axes

    def group(self, name: str) -> dict[str, Array]:
        return self.groups.get(name, {})

    def error(self) -> Array | None:
        """The relative L2 error at each time, over all fields."""
        reference = self.group("reference")
        if not reference:
            return None
        space = (1, 2) if self.is_2d else (1,)
        wrong = sum((abs(self.fields[n] - r) ** 2).sum(space) for n, r in reference.items())
        size = sum((abs(r) ** 2).sum(space) for r in reference.values())
        return np.asarray(np.sqrt(wrong / np.where(size > 0, size, np.nan)))


def open_file(path: Path) -> h5py.File:
    try:
        file = h5py.File(path, locking=False)
    except OSError as error:
        raise BadInput(f"{path}: it is damaged, or is not an HDF5 file") from error
    if (version := file.attrs.get("format_version", 0)) > FORMAT_VERSION:
        raise BadInput(f"{path} has format version {version}; this reads up to {FORMAT_VERSION}")
    return file


def arrays_of(group: h5py.Group) -> dict[str, Array]:
    return {name: item[()] for name, item in group.items() if isinstance(item, h5py.Dataset)}


def columns_of(text: str) -> dict[str, Array]:
    """A CSV text's whole lines, with NaN for what is no number."""
    names = next(csv.reader(io.StringIO(text)), [])
    rows = text.split("\n")[1:-1]
    table = np.genfromtxt(rows, delimiter=",", ndmin=2) if rows else np.empty((0, len(names)))
    return dict(zip(names, table.T, strict=True))


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.stage_files = sorted(folder.glob("stages/*.h5"), key=lambda path: int(path.stem))
        summary = folder / "summary.json"
        if not summary.exists() and not self.stage_files:
            raise BadInput(f"{folder} is not a run's folder: it has no summary.json")
        self.summary: dict[str, Any] = json.loads(summary.read_bytes()) if summary.exists() else {}
        self.title = str(self.summary.get("title", folder.name))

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
        if not (path.exists() and is_current):
            return self.evaluate_stages() if self.stage_files else None
        with open_file(path) as file:
            fields = arrays_of(file)
            axes = {name: fields.pop(name) for name in "tyx" if name in fields}
            groups = {
                n: arrays_of(item) for n, item in file.items() if isinstance(item, h5py.Group)
            }
        return Solution(axes, fields, groups)

    def evaluate_stages(self) -> Solution:
        """A run that is going on, or was killed, has its stages but no solution.h5 yet."""
        first, last = self.patch_edges[0], self.patch_edges[-1]
        counts = {"t": 26, "y": 96, "x": 96} if np.ptp(first["y"]) else {"t": 201, "x": 256}
        axes = {name: np.linspace(first[name][0], last[name][-1], n) for name, n in counts.items()}
        points = np.stack([a.ravel() for a in np.meshgrid(*axes.values(), indexing="ij")], 1)
        program = shutil.which("tppinn-mpi", path=Path(sys.argv[0]).parent) or "tppinn-mpi"
        with tempfile.NamedTemporaryFile(suffix=".csv") as file:
            np.savetxt(file.name, points, delimiter=",", header=",".join(axes))
            command = [program, "eval", str(self.folder.resolve()), file.name]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise BadInput(done.stderr.strip())
        fields = {n: c for n, c in columns_of(done.stdout).items() if n not in axes}
        for name in [name.removesuffix("_imag") for name in fields if name.endswith("_imag")]:
            fields[name] = fields.pop(f"{name}_real") + 1j * fields.pop(f"{name}_imag")
        return Solution(axes, {n: c.reshape(*counts.values()) for n, c in fields.items()})
