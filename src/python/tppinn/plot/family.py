"""A family's observables over its parameters, from its one model."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..files import open_file
from .run import Run
from .solution import Array
from .symbols import symbol

# Along each parameter that is drawn, and along each space axis by their number.
STEPS = 41
NODES = (1, 256, 40, 12)


def final_values(run: Run, density: str, swept: dict[str, Array]) -> Array:
    """The density's integral at the last time, by the midpoint rule, on the parameters' grid."""
    count = NODES[len(run.space)]
    middles = (np.arange(count) + 0.5) / count
    space = {name: lower + (upper - lower) * middles for name, (lower, upper) in run.box.items()}
    axes = {**swept, "t": run.patch_edges[-1]["t"][-1:], **space}
    values = run.evaluate(axes, density)
    volume = np.prod([upper - lower for lower, upper in run.box.values()])
    return np.asarray(volume * values.reshape(*map(len, swept.values()), -1).mean(-1))


def members_values(run: Run, name: str, drawn: list[str]) -> Array:
    """[the drawn parameters and the reference's final value, the members in that plane]."""
    rows = []
    for number, member in enumerate(run.summary.get("members", []), 1):
        place = member["parameters"]
        if any(value != run.member[key] for key, value in place.items() if key not in drawn):
            continue
        with open_file(run.folder / "solution.h5") as file:
            series = file.get(f"members/{number}/reference/observables/{name}")
            if series is not None:
                rows.append([*(place[key] for key in drawn), np.real(series[-1])])
    return np.reshape(rows, (-1, len(drawn) + 1)).T


def draw(axes: Axes, run: Run, name: str, swept: dict[str, Array]) -> None:
    values = final_values(run, run.summary["observables"][name], swept)
    first, *others = swept
    *places, checks = members_values(run, name, list(swept))
    if others:
        mesh = axes.pcolormesh(swept[first], swept[others[0]], values.T, shading="gouraud")
        colours = mesh.to_rgba(checks)
        axes.scatter(places[0], places[1], 60, colours, edgecolors="white", clip_on=False)
        axes.figure.colorbar(mesh, ax=axes)
        axes.set_ylabel(symbol(others[0]), parse_math=False)
    else:
        axes.plot(swept[first], values)
        axes.plot(*places, checks, "o")
    axes.set_xlabel(symbol(first), parse_math=False)
    dots = "; dots: the reference" if len(checks) else ""
    axes.set_title(f"{name} at the end{dots}", parse_math=False)


def figure(run: Run) -> Figure | None:
    """Over the first two parameters that --at leaves free."""
    free = [name for name in run.summary.get("parameters", {}) if name not in run.chosen][:2]
    names = list(run.summary.get("observables", {}))
    if not (free and names and run.stage_files):
        return None
    ends = {name: run.summary["parameters"][name]["range"] for name in free}
    swept = {name: np.linspace(lower, upper, STEPS) for name, (lower, upper) in ends.items()}
    made = Figure(figsize=(4.6 * len(names), 3.8))
    for axes, name in zip(made.subplots(1, len(names), squeeze=False)[0], names, strict=True):
        draw(axes, run, name, swept)
    return made
