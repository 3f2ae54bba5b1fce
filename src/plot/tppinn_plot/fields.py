"""Figures of the fields. A complex field is shown as its density."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.animation import FuncAnimation
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from matplotlib.image import AxesImage

from .run import Array, BadInput, Run, Solution

MOST_EDGES = 40
MOST_FRAMES = 60


def shown(values: Array) -> Array:
    return abs(values) ** 2 if np.iscomplexobj(values) else values


def label_of(solution: Solution, name: str) -> str:
    return f"|{name}|²" if np.iscomplexobj(solution.fields[name]) else name


def panels_of(solution: Solution, name: str) -> list[tuple[str, Array, dict[str, Any]]]:
    """Each panel's title, values and colours: reference, learned and error, as far as known."""
    values = solution.fields[name]
    learned = shown(values)
    colours = {"cmap": "viridis", "vmin": learned.min(), "vmax": learned.max()}
    panels = [(f"learned {label_of(solution, name)}", learned, colours)]
    if (reference := solution.group("reference").get(name)) is not None:
        error = abs(values - reference)
        panels.insert(0, (f"reference {label_of(solution, name)}", shown(reference), colours))
        panels.append(
            (f"error in {name}", error, {"cmap": "magma", "vmin": 0, "vmax": error.max()})
        )
    return panels


def draw_image(axes: Axes, values: Array, across: Array, up: Array, **colours: Any) -> AxesImage:
    def ends(nodes: Array) -> tuple[float, float]:
        half = (nodes[1] - nodes[0]) / 2 if len(nodes) > 1 else 0.5
        return nodes[0] - half, nodes[-1] + half

    extent = (*ends(across), *ends(up))
    return axes.imshow(values, origin="lower", aspect="auto", extent=extent, **colours)


def chosen_times(solution: Solution, times: Sequence[float]) -> list[int]:
    t = solution.axes["t"]
    for time in times:
        if not t[0] <= time <= t[-1]:
            raise BadInput(f"--times: {time:g} is outside the solution, {t[0]:g} to {t[-1]:g}")
    return [int(abs(t - time).argmin()) for time in times or np.linspace(t[0], t[-1], 4)]


def draw_densities(figure: FigureBase, run: Run, solution: Solution) -> None:
    """In 2D, along the line through the middle of y."""
    rows = [panels_of(solution, name) for name in solution.fields]
    grid = figure.subplots(len(rows), len(rows[0]), squeeze=False, sharex=True, sharey=True)
    y = solution.axes.get("y")
    edges = run.inner_edges if len(run.inner_edges) <= MOST_EDGES else []
    for row, panels in zip(grid, rows, strict=True):
        for axes, (title, values, colours) in zip(row, panels, strict=True):
            plane = values if y is None else values[:, len(y) // 2]
            image = draw_image(axes, plane.T, solution.axes["t"], solution.axes["x"], **colours)
            for edge in edges:
                axes.axvline(edge, color="white", linewidth=0.5, linestyle=(0, (4, 4)), alpha=0.6)
            axes.set(title=title if y is None else f"{title}, y = {y[len(y) // 2]:.3g}", xlabel="t")
            figure.colorbar(image, ax=axes)
        row[0].set_ylabel("x")


def densities(run: Run, solution: Solution, _: Sequence[float]) -> Figure:
    columns = 3 if solution.group("reference") else 1.5
    figure = Figure(figsize=(3.6 * columns, 0.4 + 2.8 * len(solution.fields)))
    draw_densities(figure, run, solution)
    return figure


def sections(_: Run, solution: Solution, times: Sequence[float]) -> Figure:
    moments = chosen_times(solution, times)
    figure = Figure(figsize=(0.6 + 2.6 * len(moments), 0.5 + 2.3 * len(solution.fields)))
    grid = figure.subplots(len(solution.fields), len(moments), squeeze=False, sharey="row")
    middle = (len(solution.axes["y"]) // 2,) if solution.is_2d else ()
    x = solution.axes["x"]
    for row, (name, values) in zip(grid, solution.fields.items(), strict=True):
        for axes, moment in zip(row, moments, strict=True):
            if (reference := solution.group("reference").get(name)) is not None:
                axes.plot(x, shown(reference[moment][middle]), "0.7", lw=3, label="reference")
            axes.plot(x, shown(values[moment][middle]), "C3", lw=1, label="learned")
            axes.set(title=f"t = {solution.axes['t'][moment]:.4g}", xlabel="x")
        row[0].set_ylabel(label_of(solution, name))
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure


def surface(_: Run, solution: Solution, times: Sequence[float]) -> Figure:
    """Over x and t; in 2D, over x and y at the last of the times."""
    figure = Figure(figsize=(5.5 * len(solution.fields), 4.6))
    other = "y" if solution.is_2d else "t"
    moment = chosen_times(solution, times)[-1]
    for n, (name, values) in enumerate(solution.fields.items(), 1):
        axes: Any = figure.add_subplot(1, len(solution.fields), n, projection="3d")
        heights = shown(values[moment] if solution.is_2d else values)
        mesh = np.meshgrid(solution.axes["x"], solution.axes[other])
        style = {"cmap": "viridis", "linewidth": 0, "antialiased": False, "rasterized": True}
        axes.plot_surface(*mesh, heights, rcount=120, ccount=120, **style)
        axes.set(xlabel="x", ylabel=other, zlabel=label_of(solution, name))
        axes.set_box_aspect(None, zoom=0.88)
        if solution.is_2d:
            axes.set_title(f"t = {solution.axes['t'][moment]:.4g}")
    return figure


def snapshots(_: Run, solution: Solution, times: Sequence[float]) -> Figure | None:
    if not solution.is_2d:
        return None
    moments = chosen_times(solution, times)
    rows = [panel for name in solution.fields for panel in panels_of(solution, name)]
    figure = Figure(figsize=(1.2 + 2.3 * len(moments), 0.6 + 2.2 * len(rows)))
    grid = figure.subplots(len(rows), len(moments), squeeze=False, sharex=True, sharey=True)
    for row, (title, values, colours) in zip(grid, rows, strict=True):
        for axes, moment in zip(row, moments, strict=True):
            image = draw_image(
                axes, values[moment], *map(solution.axes.__getitem__, "xy"), **colours
            )
            axes.set(title=f"t = {solution.axes['t'][moment]:.4g}", xlabel="x", ylabel="y")
            axes.set_aspect("equal")
            axes.label_outer()
        figure.colorbar(image, ax=row, label=title)
    return figure


def animation(run: Run, solution: Solution) -> FuncAnimation:
    figure = Figure(figsize=(4.6 * len(solution.fields), 3.8), dpi=90)
    x, t = solution.axes["x"], solution.axes["t"]
    updates: list[tuple[Any, Array]] = []
    row = figure.subplots(1, len(solution.fields), squeeze=False)[0]
    for axes, name in zip(row, solution.fields, strict=True):
        values = shown(solution.fields[name])
        if solution.is_2d:
            limits = {"vmin": values.min(), "vmax": values.max()}
            image = draw_image(axes, values[0], x, solution.axes["y"], **limits)
            figure.colorbar(image, ax=axes, label=label_of(solution, name))
            axes.set(xlabel="x", ylabel="y", aspect="equal")
            updates.append((image.set_data, values))
        else:
            axes.update_datalim([(x[0], values.min()), (x[-1], values.max())])
            (line,) = axes.plot(x, values[0])
            axes.set(xlabel="x", ylabel=label_of(solution, name))
            updates.append((partial(line.set_data, x), values))
    figure.suptitle(run.title, parse_math=False)
    clock = row[0].set_title("t")
    # Laid out once: the frames would otherwise shake, and take three times as long.
    figure.draw_without_rendering()
    figure.set_layout_engine("none")

    def show(moment: int) -> list[Any]:
        for update, frames in updates:
            update(frames[moment])
        clock.set_text(f"t = {t[moment]:.4g}")
        return []

    return FuncAnimation(
        figure, show, np.unique(np.linspace(0, len(t) - 1, MOST_FRAMES, dtype=int))
    )
