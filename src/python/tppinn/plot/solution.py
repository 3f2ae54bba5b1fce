"""A solution on a grid. Its fields stay in their file, and are read a part at a time."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

import h5py
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Field: TypeAlias = Array | h5py.Dataset


def arrays_of(group: h5py.Group) -> dict[str, Array]:
    return {name: item[()] for name, item in group.items() if isinstance(item, h5py.Dataset)}


@dataclass
class Solution:
    """`axes` are in the order of a field's dimensions, such as [t, z, y, x]. Series are [t]."""

    axes: dict[str, Array]
    fields: dict[str, Field]
    reference: dict[str, Field] = field(default_factory=dict)
    groups: dict[str, dict[str, Array]] = field(default_factory=dict)
    upper_ends: dict[str, float] = field(default_factory=dict)  # of the domain, where known

    @classmethod
    def from_file(cls, file: h5py.File, upper_ends: dict[str, float]) -> "Solution":
        """Axes are told from fields by being dimension scales: a field may be called x."""
        groups = {name: item for name, item in file.items() if isinstance(item, h5py.Group)}
        fields = {n: item for n, item in file.items() if n not in groups and not item.is_scale}
        scales = [dimension[0] for dimension in next(iter(fields.values())).dims]
        axes = {scale.name.removeprefix("/"): scale[()] for scale in scales}
        reference = dict(groups.pop("reference", {}))
        series = {name: arrays_of(group) for name, group in groups.items()}
        return cls(axes, fields, reference, series, upper_ends)

    @property
    def space(self) -> list[str]:
        """The space coordinates' names, the first one first."""
        return list(self.axes)[:0:-1]

    def group(self, name: str) -> dict[str, Array]:
        return self.groups.get(name, {})

    def weights(self, axis: str) -> Array:
        """The trapezoid rule's. A periodic axis lacks its upper end, which equals its lower."""
        nodes = self.axes[axis]
        after = np.diff(nodes, append=self.upper_ends.get(axis, nodes[-1])).clip(0)
        return np.asarray((after + np.roll(after, 1)) / 2)

    @cached_property
    def error(self) -> Array | None:
        """The relative L2 error at each time, over all fields."""
        if not self.reference:
            return None
        wrong, size = np.zeros((2, len(self.axes["t"])))
        for name, reference in self.reference.items():
            for moment in range(len(size)):
                wanted = reference[moment]
                wrong[moment] += np.sum(abs(self.fields[name][moment] - wanted) ** 2)
                size[moment] += np.sum(abs(wanted) ** 2)
        return np.asarray(np.sqrt(wrong / np.where(size > 0, size, np.nan)))
