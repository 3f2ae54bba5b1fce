"""The observables at the end of many runs, over the one or two constants that differ."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from .run import Run
from .solution import Array
from .symbols import symbol
from .views import FIELD_COLOURS

MOST_TICKS = 10


def swept(runs: Sequence[Run]) -> dict[str, list[Any]]:
    """The values of each constant that differs: numbers in order, or expressions as they come."""
    tables = [run.summary.get("constants", {}) for run in runs]
    found = {}
    for name in sorted(set(tables[0]).intersection(*tables)):
        values = list(dict.fromkeys(table[name] for table in tables))
        if len(values) > 1:
            found[name] = values if has_text(values) else sorted(values)
    return found


def has_text(values: list[Any]) -> bool:
    return any(isinstance(value, str) for value in values)


def label(axis: Axis, name: str, values: list[Any]) -> None:
    """Each value has a cell of the same size, however the values are spaced."""
    step = -(-len(values) // MOST_TICKS)
    texts = [value if isinstance(value, str) else f"{value:.6g}" for value in values]
    axis.set_ticks(range(0, len(values), step), texts[::step], parse_math=False)
    axis.set_label_text(symbol(name), parse_math=False)


def draw(axes: Axes, runs: Sequence[Run], name: str, constants: dict[str, list[Any]]) -> None:
    grid: Array = np.full([len(values) for values in constants.values()], np.nan)
    is_doubtful = np.zeros(grid.shape, bool)
    for run in runs:
        cell = tuple(each.index(run.summary["constants"][key]) for key, each in constants.items())
        grid[cell] = run.summary.get("final_observables", {}).get(name)
        is_doubtful[cell] = run.summary.get("status") != "done"

    (first, values), *others = constants.items()
    if others:
        image = axes.imshow(grid.T, FIELD_COLOURS, aspect="auto", origin="lower")
        axes.figure.colorbar(image, ax=axes)
        axes.plot(*np.nonzero(is_doubtful), "x", color="C3")
        label(axes.yaxis, *others[0])
    else:
        places = np.arange(len(values)) if has_text(values) else np.array(values)
        axes.plot(places, grid, "o-")
        axes.plot(places[is_doubtful], grid[is_doubtful], "x", color="C3", ms=12)
        axes.set_xlabel(symbol(first), parse_math=False)
    if others or has_text(values):
        label(axes.xaxis, first, values)
    crosses = "; crosses: not done" if is_doubtful.any() else ""
    axes.set_title(f"{symbol(name)} at the end{crosses}", parse_math=False)


def diagram(runs: Sequence[Run]) -> Figure | None:
    constants = swept(runs)
    names = sorted({name for run in runs for name in run.summary.get("final_observables", {})})
    if not names or len(constants) not in (1, 2):
        return None
    figure = Figure(figsize=(4.6 * len(names), 3.8))
    for axes, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names, strict=True):
        draw(axes, runs, name, constants)
    return figure
