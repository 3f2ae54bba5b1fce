"""A run's finished stages, as functions of its coordinates."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from .files import BadInput, open_file, stage_files
from .stage import Array, Stage

if TYPE_CHECKING:
    import torch
    import xarray

# A point may lie this far outside, as a fraction of the domain: it may have been a float32.
SLACK = 1e-6
# The numbers in a batch of points' widest layer, so that it stays in the cache.
BATCH_NUMBERS = 1 << 16


def groups_of(labels: Array) -> Iterator[tuple[int, Array]]:
    """Each label, and where it stands."""
    order = np.argsort(labels.astype(np.min_scalar_type(labels.max())), kind="stable")
    for members in np.split(order, np.flatnonzero(np.diff(labels[order])) + 1):
        yield int(labels[members[0]]), members


class TrainedRun:
    def __init__(self, folder: Path) -> None:
        paths = stage_files(folder)
        if not paths:
            raise BadInput(f"{folder} holds no finished stage: there is no stages/0001.h5")
        self.folder = folder
        self.stages = [Stage.read(path) for path in paths]
        with open_file(paths[-1]) as file:
            problem = json.loads(file["identity"][0])["problem"]
        #: Each field's name, with "real" or "complex".
        self.fields: dict[str, str] = dict(sorted(problem["pde"]["fields"].items()))
        space = sorted(name for name in problem["domain"] if len(name) == 1)
        first, last = self.stages[0], self.stages[-1]
        ends = [(lower[0], upper[-1]) for lower, upper in zip(first.edges, last.edges, strict=True)]
        names = [*space, "t", *sorted(problem.get("parameters", {}))]
        #: The ends of each coordinate, and then of each of a family's parameters.
        self.ranges = dict(zip(names, [*ends, *map(tuple, first.ranges)], strict=True))

    def evaluate(self, field: str, /, **places: ArrayLike) -> Array:
        """At arrays that broadcast, one for each coordinate and each parameter."""
        rows = np.broadcast_arrays(*(np.asarray(each, float) for each in self.in_order(places)))
        points = np.stack(rows).reshape(len(rows), -1)
        values = self.forward(np, field, points, points, lambda n: self.stages[n].layers)
        return np.asarray(values).reshape(rows[0].shape)

    def to_xarray(self) -> "xarray.Dataset":
        """All of solution.h5, in memory. `reference/psi` is `reference_psi`, and so on."""
        from .dataset import read_dataset

        return read_dataset(self.folder)

    def to_torch(self) -> "torch.nn.Module":
        """A module that is called as `evaluate` is, and that autograd can differentiate."""
        from .module import Module

        return Module(self)

    def in_order(self, places: Mapping[str, Any]) -> list[Any]:
        if places.keys() != self.ranges.keys():
            raise BadInput(f"expected {', '.join(self.ranges)}, and not {', '.join(places)}")
        return [places[name] for name in self.ranges]

    def forward(
        self, xp: Any, field: str, points: Any, plain: Array, layers: Callable[[int], Sequence[Any]]
    ) -> Any:
        """`plain` has the points' values in NumPy, and `layers` gives a stage's in `xp`."""
        if field not in self.fields:
            raise BadInput(f"there is no field '{field}', but {', '.join(self.fields)}")
        before = list(self.fields.values())[: list(self.fields).index(field)]
        row = len(before) + before.count("complex")
        if plain.size == 0:
            return points[0] * (1j if self.fields[field] == "complex" else 1)
        batches = list(self.batches(plain))
        parts = [
            self.stages[stage].forward(xp, layers(stage), patch, points[:, members])[row : row + 2]
            for stage, patch, members in batches
        ]
        back = np.empty(plain.shape[1], int)
        back[np.concatenate([members for *_, members in batches])] = np.arange(len(back))
        values = xp.concatenate(parts, 1)
        return (values[0] + 1j * values[1] if self.fields[field] == "complex" else values[0])[back]

    def batches(self, points: Array) -> Iterator[tuple[int, int, Array]]:
        """A stage, one of its patches, and some of the points that lie in it."""
        for row, (name, (lower, upper)) in zip(points, self.ranges.items(), strict=True):
            slack = SLACK * (upper - lower)
            if len(outside := row[~((row >= lower - slack) & (row <= upper + slack))]):
                raise BadInput(f"{name} = {outside[0]} is outside {lower} to {upper}")
        starts = [stage.edges[-1][0] for stage in self.stages[1:]]
        times = points[list(self.ranges).index("t")]
        for number, during in groups_of(np.searchsorted(starts, times, side="right")):
            stage = self.stages[number]
            size = max(128, BATCH_NUMBERS // stage.width)
            for patch, within in groups_of(stage.patches_of(points[:, during])):
                for first in range(0, len(within), size):
                    yield number, patch, during[within[first : first + size]]
