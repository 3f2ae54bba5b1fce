"""Fields brought down to the lines and planes that can be drawn.

A complex field is shown as its density. A volume is shown by its three slices through the middle,
and by its integral along each axis: the column density that an experiment images.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .solution import Array, Solution
from .symbols import symbol

FIELD_COLOURS = "viridis"


@dataclass(frozen=True)
class View:
    """What is left of space once the axes that are not `kept` are cut through or integrated."""

    solution: Solution
    kept: Sequence[str]
    is_integral: bool = False

    @property
    def dropped(self) -> list[str]:
        return [name for name in self.solution.space if name not in self.kept]

    @property
    def index(self) -> tuple[slice | int, ...]:
        """Of the cut, into the values at one time."""
        return tuple(
            slice(None) if name in self.kept else self.middle(name)
            for name in reversed(self.solution.space)
        )

    def middle(self, name: str) -> int:
        return len(self.solution.axes[name]) // 2

    def of(self, frame: Array) -> Array:
        if not self.is_integral:
            return frame[self.index].copy()  # which lets the volume go
        (name,) = self.dropped
        lines = np.moveaxis(frame, -1 - self.solution.space.index(name), -1)
        return np.asarray(lines @ self.solution.weights(name))

    def title(self, label: str) -> str:
        if self.is_integral:
            return f"∫ {label} d{self.dropped[0]}"
        return ", ".join([label, *map(self.place, self.dropped)])

    def place(self, name: str) -> str:
        nodes = self.solution.axes[name]
        value = nodes[self.middle(name)]
        is_rounding = abs(value) < 1e-12 * np.ptp(nodes)
        return f"{name} = {0 if is_rounding else value:.3g}"


@dataclass(frozen=True)
class Picture:
    """Values in a view, with time as their first dimension."""

    view: View
    title: str
    values: Array
    colours: dict[str, Any]


def shown(values: Array) -> Array:
    return abs(values) ** 2 if np.iscomplexobj(values) else values


def label_of(solution: Solution, name: str) -> str:
    return f"|{symbol(name)}|²" if np.iscomplexobj(solution.fields[name]) else symbol(name)


def middle_line(solution: Solution) -> View:
    return View(solution, solution.space[:1])


def planes_of(solution: Solution) -> list[View]:
    if len(solution.space) < 3:
        return [View(solution, solution.space)]
    x, y, z = solution.space
    pairs = ((x, y), (x, z), (y, z))
    return [View(solution, pair, is_integral) for is_integral in (False, True) for pair in pairs]


def picture_of(view: View, label: str, values: Array) -> Picture:
    colours = {"cmap": FIELD_COLOURS, "vmin": values.min(), "vmax": values.max()}
    return Picture(view, view.title(label), values, colours)


def learned(solution: Solution, name: str, moments: Sequence[int]) -> list[Picture]:
    """In each plane. Each time is read once, and no two are held whole."""
    views = planes_of(solution)
    frames = (shown(solution.fields[name][moment]) for moment in moments)
    by_view = zip(*([view.of(frame) for view in views] for frame in frames), strict=True)
    return [
        picture_of(view, label_of(solution, name), np.stack(planes))
        for view, planes in zip(views, by_view, strict=True)
    ]


def compared(cut: View, name: str, moments: Sequence[int]) -> list[Picture]:
    """Reference, learned and error in a cut, as far as they are known."""
    solution = cut.solution
    label = label_of(solution, name)
    values = np.stack([solution.fields[name][(moment, *cut.index)] for moment in moments])
    if name not in solution.reference:
        return [picture_of(cut, label, shown(values))]
    wanted = np.stack([solution.reference[name][(moment, *cut.index)] for moment in moments])
    ours = picture_of(cut, f"learned {label}", shown(values))
    error = abs(values - wanted)
    error_colours = {"cmap": "magma", "vmin": 0, "vmax": error.max()}
    return [
        Picture(cut, cut.title(f"reference {label}"), shown(wanted), ours.colours),
        ours,
        Picture(cut, cut.title(f"error in {symbol(name)}"), error, error_colours),
    ]
