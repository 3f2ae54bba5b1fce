"""Figures of fields that have one to three space coordinates."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.animation import FuncAnimation
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from matplotlib.image import AxesImage
from matplotlib.layout_engine import ConstrainedLayoutEngine

from ..files import BadInput
from .curves import add_caption
from .run import Run
from .solution import Array, Solution
from .symbols import symbol
from .views import (
    FIELD_COLOURS,
    Picture,
    View,
    compared,
    label_of,
    learned,
    middle_line,
    planes_of,
    shown,
)

MOST_EDGES = 40
MOST_FRAMES = 60
PIXELS = 300  # along a side of a plane
MOST_STRETCH = 4  # a plane whose sides differ by more would be a sliver if drawn to scale


def ends(nodes: Array) -> tuple[float, float]:
    half = (nodes[1] - nodes[0]) / 2 if len(nodes) > 1 else 0.5
    return nodes[0] - half, nodes[-1] + half


def draw_image(axes: Axes, values: Array, across: Array, up: Array, **colours: Any) -> AxesImage:
    style: dict[str, Any] = {
        "origin": "lower",
        "aspect": "auto",
        "interpolation": "bilinear",
    } | colours
    return axes.imshow(values, extent=(*ends(across), *ends(up)), **style)


def by_pixel(run: Run, plane: View, name: str, moments: Sequence[int]) -> Array:
    """A field in a cut, [times, up, across]: from the model at the picture's resolution, if any."""
    solution = plane.solution
    if not run.stage_files:
        return np.stack([solution.fields[name][(moment, *plane.index)] for moment in moments])
    places = {axis: solution.axes[axis][plane.middle(axis)] for axis in plane.dropped}
    places["t"] = solution.axes["t"][list(moments), None, None]
    for axis, shape in zip(plane.kept, ((-1,), (-1, 1)), strict=True):
        pixels = np.linspace(*ends(solution.axes[axis]), 2 * PIXELS + 1)[1::2]
        places[axis] = pixels.clip(*run.box[axis]).reshape(shape)
    return run.field(name, places)


def draw_plane(axes: Axes, picture: Picture, frame: int) -> AxesImage:
    across, up = picture.view.kept
    nodes = picture.view.solution.axes
    colours = {
        key: each[frame] if key == "alpha" else each for key, each in picture.colours.items()
    }
    image = draw_image(axes, picture.values[frame], nodes[across], nodes[up], **colours)
    axes.set(xlabel=across, ylabel=up)
    sides = np.ptp(nodes[across]), np.ptp(nodes[up])
    if max(sides) <= MOST_STRETCH * min(sides):
        axes.set_aspect("equal")
    return image


def chosen_times(solution: Solution, times: Sequence[float]) -> list[int]:
    t = solution.axes["t"]
    for time in times:
        if not t[0] <= time <= t[-1]:
            raise BadInput(f"--times: {time:g} is outside the solution, {t[0]:g} to {t[-1]:g}")
    if times:
        return [int(abs(t - time).argmin()) for time in times]

    def roundest_near(time: float) -> int:
        near = np.argsort(abs(t - time), kind="stable")[: 1 + len(t) // 7]
        return int(min(near, key=lambda moment: len(f"{t[moment]:.3e}".split("e")[0].strip("0"))))

    return [0, *map(roundest_near, np.linspace(t[0], t[-1], 4)[1:-1]), len(t) - 1]


def clock(solution: Solution, moment: int) -> str:
    return f"t = {solution.axes['t'][moment]:.4g}"


def draw_densities(figure: FigureBase, run: Run, solution: Solution) -> None:
    """Against time and the first coordinate, through the middle of the others."""
    t, x = solution.axes["t"], solution.space[0]
    rows = [compared(middle_line(solution), name, range(len(t))) for name in solution.fields]
    grid = figure.subplots(len(rows), len(rows[0]), squeeze=False, sharex=True, sharey=True)
    edges = run.inner_edges if len(run.inner_edges) <= MOST_EDGES else []
    for row, pictures in zip(grid, rows, strict=True):
        for axes, picture in zip(row, pictures, strict=True):
            image = draw_image(axes, picture.values.T, t, solution.axes[x], **picture.colours)
            for edge in edges:
                axes.axvline(edge, color="white", linewidth=0.5, linestyle=(0, (4, 4)), alpha=0.6)
            axes.set(title=picture.title, xlabel="t")
            figure.colorbar(image, ax=axes)
        row[0].set_ylabel(x)


def densities(run: Run, solution: Solution, _: Sequence[float]) -> Figure:
    columns = 3 if solution.reference else 1.5
    figure = Figure(figsize=(3.6 * columns, 0.6 + 2.8 * len(solution.fields)))
    draw_densities(figure, run, solution)
    return figure


def sections(_: Run, solution: Solution, times: Sequence[float]) -> Figure:
    moments = chosen_times(solution, times)
    figure = Figure(figsize=(0.6 + 2.6 * len(moments), 0.7 + 2.3 * len(solution.fields)))
    grid = figure.subplots(len(solution.fields), len(moments), squeeze=False, sharey="row")
    line = middle_line(solution)
    x = solution.axes[solution.space[0]]
    for row, (name, values) in zip(grid, solution.fields.items(), strict=True):
        for axes, moment in zip(row, moments, strict=True):
            where = (moment, *line.index)
            if name in solution.reference:
                axes.plot(x, shown(solution.reference[name][where]), "0.7", lw=3, label="reference")
            axes.plot(x, shown(values[where]), "C3", lw=1, label="learned")
            axes.set(title=clock(solution, moment), xlabel=solution.space[0])
        row[0].set_ylabel(line.title(label_of(solution, name)))
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure


def surface(_: Run, solution: Solution, times: Sequence[float]) -> Figure:
    """In 1D over space and time; else over the first two coordinates, at the last of the times."""
    figure = Figure(figsize=(5.5 * len(solution.fields), 4.6))
    plane = planes_of(solution)[0]
    across, up, *_rest = *plane.kept, "t"
    moment = chosen_times(solution, times)[-1]
    where = (slice(None) if up == "t" else moment, *plane.index)
    mesh = np.meshgrid(solution.axes[across], solution.axes[up])
    style = {"cmap": FIELD_COLOURS, "linewidth": 0, "antialiased": False, "rasterized": True}
    for n, (name, values) in enumerate(solution.fields.items(), 1):
        axes: Any = figure.add_subplot(1, len(solution.fields), n, projection="3d")
        axes.plot_surface(*mesh, shown(values[where]), rcount=120, ccount=120, **style)
        axes.set(xlabel=across, ylabel=up, zlabel=label_of(solution, name))
        axes.set_box_aspect(None, zoom=0.88)
        axes.locator_params(nbins=5)
        if up != "t":
            axes.set_title(plane.title(clock(solution, moment)))
    return figure


def snapshots(run: Run, solution: Solution, times: Sequence[float]) -> Figure:
    """A row for each plane, and for the reference and the error in the first."""
    moments = chosen_times(solution, times)
    rows = []
    for name in solution.fields:
        first, *others = learned(solution, name, moments)
        own = [*compared(first.view, name, moments), *others]
        for n, picture in enumerate(own):
            if not (picture.view.is_integral or picture.title.startswith(("reference", "error"))):
                own[n] = replace(picture, values=shown(by_pixel(run, picture.view, name, moments)))
        rows += own
    return figure_of_rows(solution, rows, moments)


def phase(run: Run, solution: Solution, times: Sequence[float]) -> Figure | None:
    """Of each complex field, fading with its modulus: on a line against time, else in a plane."""
    names = [name for name, values in solution.fields.items() if np.iscomplexobj(values)]
    if not names:
        return None

    def colours_of(values: Array) -> dict[str, Any]:
        strength = np.sqrt(abs(values) / (abs(values).max() or 1))
        style = {"cmap": "hsv", "vmin": -np.pi, "vmax": np.pi, "interpolation_stage": "rgba"}
        return style | {"alpha": strength}

    plane = planes_of(solution)[0]
    if len(solution.space) > 1:
        moments = chosen_times(solution, times)
        rows = []
        for name in names:
            values = by_pixel(run, plane, name, moments)
            title = plane.title(f"arg {symbol(name)}")
            rows.append(Picture(plane, title, np.angle(values), colours_of(values)))
        return figure_of_rows(solution, rows, moments)
    figure = Figure(figsize=(5.4, 0.6 + 2.8 * len(names)))
    (x,) = solution.space
    for axes, name in zip(figure.subplots(len(names), squeeze=False)[:, 0], names, strict=True):
        values = solution.fields[name][()].T
        nodes = solution.axes["t"], solution.axes[x]
        figure.colorbar(draw_image(axes, np.angle(values), *nodes, **colours_of(values)), ax=axes)
        axes.set(title=f"arg {symbol(name)}", xlabel="t", ylabel=x)
    return figure


def figure_of_rows(solution: Solution, rows: list[Picture], moments: Sequence[int]) -> Figure:
    # Planes drawn to scale push the colour bars out, past the usual margin.
    layout = ConstrainedLayoutEngine(rect=(0, 0, 0.98, 1))
    figure = Figure(figsize=(1.6 + 2.3 * len(moments), 1.1 + 2.1 * len(rows)), layout=layout)
    grid = figure.subplots(len(rows), len(moments), squeeze=False, sharey="row")
    for row, picture in zip(grid, rows, strict=True):
        images = [draw_plane(axes, picture, frame) for frame, axes in enumerate(row)]
        figure.colorbar(images[0], ax=row, label=picture.title)
        for axes in row[1:]:
            axes.set_ylabel("")
    for axes, moment in zip(grid[0], moments, strict=True):
        axes.set_title(clock(solution, moment))
    return figure


def grid_of(solution: Solution) -> tuple[int, int]:
    """The rows and columns of `draw_moving`."""
    return (2 * len(solution.fields), 3) if len(solution.space) == 3 else (1, len(solution.fields))


def draw_moving(
    figure: FigureBase, solution: Solution, moments: Sequence[int]
) -> Callable[[int], None]:
    """Every field in every plane at the first of the times. Returns what shows the nth."""

    def draw(axes: Axes, picture: Picture) -> Callable[[Array], None]:
        axes.set_title(picture.title)
        if len(solution.space) > 1:
            image = draw_plane(axes, picture, 0)
            figure.colorbar(image, ax=axes)
            return image.set_data
        x = solution.axes[solution.space[0]]
        axes.update_datalim([(x[0], picture.values.min()), (x[-1], picture.values.max())])
        axes.set_xlabel(solution.space[0])
        return axes.plot(x, picture.values[0])[0].set_ydata

    pictures = [each for name in solution.fields for each in learned(solution, name, moments)]
    grid = figure.subplots(*grid_of(solution), squeeze=False)
    updates = [draw(axes, picture) for axes, picture in zip(grid.flat, pictures, strict=True)]

    def show(frame: int) -> None:
        for update, picture in zip(updates, pictures, strict=True):
            update(picture.values[frame])

    return show


def animation(run: Run, solution: Solution) -> FuncAnimation:
    rows, columns = grid_of(solution)
    figure = Figure(figsize=(1 + 3.4 * columns, 1.2 + 2.7 * rows), dpi=90)
    last = len(solution.axes["t"]) - 1
    moments = np.unique(np.linspace(0, last, MOST_FRAMES, dtype=int)).tolist()
    show = draw_moving(figure, solution, moments)
    heading = figure.suptitle(f"{run.title}\nt", parse_math=False)
    add_caption(figure, run)
    # Laid out once: the frames would otherwise shake, and take three times as long.
    figure.draw_without_rendering()
    figure.set_layout_engine("none")

    def advance(frame: int) -> list[Any]:
        show(frame)
        heading.set_text(f"{run.title}\n{clock(solution, moments[frame])}")
        return []

    return FuncAnimation(figure, advance, len(moments))
