"""The command tppinn-plot."""

import argparse
import sys
from collections.abc import Callable, Container, Sequence
from pathlib import Path

import matplotlib
from matplotlib.animation import PillowWriter
from matplotlib.figure import Figure

from ..files import BadInput
from . import curves, family, fields, sweep
from .run import Run
from .solution import Solution
from .views import FIELD_COLOURS

Maker = Callable[[Run, Sequence[float]], Figure | None]


def of_solution(
    draw: Callable[[Run, Solution, Sequence[float]], Figure | None],
    dimensions: Container[int] = (1, 2, 3),
) -> Maker:
    """A figure that applies to these numbers of space coordinates."""

    def make(run: Run, times: Sequence[float]) -> Figure | None:
        solution = run.solution
        return (
            draw(run, solution, times) if solution and len(solution.space) in dimensions else None
        )

    return make


def trajectories(_run: Run, solution: Solution, _times: Sequence[float]) -> Figure | None:
    return curves.figure_of(curves.trajectory_panels(solution))


def overview(run: Run, times: Sequence[float]) -> Figure | None:
    panels = [
        *curves.loss_panels(run)[:1],
        *curves.unknown_panels(run),
        *curves.series_panels([run]),
    ]
    if (solution := run.solution) is None:
        return curves.figure_of(panels)
    if not solution.space:
        return curves.figure_of([*curves.trajectory_panels(solution), *panels[:3]])
    is_volume = len(solution.space) == 3
    heights = [2.8 * len(solution.fields)]
    heights += [0.3 + 2.5 * fields.grid_of(solution)[0]] if is_volume else []
    heights += [2.6] if panels else []
    figure = Figure(figsize=(11, 0.5 + sum(heights)))
    bands = figure.subfigures(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    fields.draw_densities(bands[0], run, solution)
    if is_volume:
        moment = fields.chosen_times(solution, times)[-1]
        fields.draw_moving(bands[1], solution, [moment])
        bands[1].suptitle(fields.clock(solution, moment))
    curves.draw_panels(bands[-1], panels[:3], len(panels[:3]))
    return figure


FIGURES: dict[str, Maker] = {
    "overview": overview,
    "trajectories": of_solution(trajectories, [0]),
    "densities": of_solution(fields.densities),
    "sections": of_solution(fields.sections),
    "surface": of_solution(fields.surface),
    "snapshots": of_solution(fields.snapshots, [2, 3]),
    "phase": of_solution(fields.phase),
    "points": lambda run, _: curves.points(run),
    "losses": lambda run, _: curves.figure_of(curves.loss_panels(run)),
    "series": lambda run, _: curves.figure_of(curves.series_panels([run])),
    "unknowns": lambda run, _: curves.figure_of(curves.unknown_panels(run)),
    "parameters": lambda run, _: family.figure(run),
}
# More lines than colours tell nothing, so with more runs the comparison is drawn only on request.
MOST_COMPARED = 10
OF_SEVERAL = ("comparison", "diagram")


def setting(text: str) -> tuple[str, float]:
    name, _, value = text.partition("=")
    return name.strip(), float(value)


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "tppinn-plot",
        description="Draws a run, finished or not, or compares several. Prints each file's path.",
        epilog="Example: tppinn-plot runs/quickstart --figures sections --times 0 20 --format pdf",
    )
    parser.add_argument("runs", nargs="+", type=Path, metavar="RUN")
    parser.add_argument(
        "--figures",
        nargs="+",
        choices=[*FIGURES, "animation", *OF_SEVERAL],
        metavar="NAME",
        help=f"of {', '.join(FIGURES)}, animation; of several runs, {', '.join(OF_SEVERAL)} "
        "[all that apply; the animation in 2D and 3D]",
    )
    parser.add_argument(
        "--times", nargs="+", type=float, default=[], help="of sections and snapshots"
    )
    parser.add_argument(
        "--at",
        nargs="+",
        type=setting,
        default=[],
        metavar="NAME=VALUE",
        help="a family's parameters [typical ones]",
    )
    parser.add_argument(
        "--range", nargs=2, type=float, metavar=("LOW", "HIGH"), help="of the fields' colours"
    )
    parser.add_argument(
        "--cmap",
        choices=matplotlib.colormaps,
        metavar="NAME",
        help="Matplotlib's colour map for the fields",
    )
    parser.add_argument(
        "--size", nargs=2, type=float, metavar=("WIDTH", "HEIGHT"), help="in inches"
    )
    parser.add_argument("--format", choices=("png", "pdf"), default="png")
    parser.add_argument("--output", type=Path, metavar="DIR", help="[the first RUN/figures]")
    return parser.parse_args()


def restyle(figure: Figure, arguments: argparse.Namespace) -> None:
    if arguments.size:
        if not all(0.5 <= inches <= 100 for inches in arguments.size):
            raise BadInput("--size: each side must be from 0.5 to 100 inches")
        figure.set_size_inches(arguments.size)
    if arguments.range and not arguments.range[0] < arguments.range[1]:
        raise BadInput("--range: the first number must be below the second")
    for axes in figure.axes:
        for image in axes.images:
            if image.get_cmap().name == FIELD_COLOURS:
                image.set_cmap(arguments.cmap or FIELD_COLOURS)
                image.set_clim(*arguments.range or image.get_clim())


def draw(arguments: argparse.Namespace) -> None:
    runs = [Run(folder, dict(arguments.at)) for folder in arguments.runs]
    run = runs[0]
    folder = arguments.output or run.folder / "figures"
    written = []

    def path_for(name: str) -> Path:
        folder.mkdir(parents=True, exist_ok=True)
        written.append(name)
        return Path(folder / name)

    def save(name: str, figure: Figure | None) -> None:
        if figure is not None:
            restyle(figure, arguments)
            path = path_for(f"{name}.{arguments.format}")
            figure.savefig(path)
            print(path, flush=True)

    if any((name in OF_SEVERAL) != (len(runs) > 1) for name in arguments.figures or []):
        raise BadInput("--figures: comparison and diagram are for several runs, the rest for one")
    if len(runs) > 1:
        if "diagram" in (arguments.figures or OF_SEVERAL):
            if figure := sweep.diagram(runs):
                curves.add_caption(figure, run)
            elif arguments.figures:
                raise BadInput("a diagram needs observables, and one or two constants that differ")
            save("diagram", figure)
        is_crowded = bool(written) and len(runs) > MOST_COMPARED
        if "comparison" in (arguments.figures or ([] if is_crowded else OF_SEVERAL)):
            save("comparison", curves.comparison(runs))
        return
    dimensions = len(run.solution.space) if run.solution else 0
    for name in arguments.figures or [*FIGURES, *(["animation"] if dimensions > 1 else [])]:
        if name in FIGURES:
            figure = FIGURES[name](run, arguments.times)
            if figure is None:
                continue
            if name == "overview":
                figure.suptitle(run.title, parse_math=False)
            curves.add_caption(figure, run)
            save(name, figure)
        elif run.solution and dimensions > 0:
            path = path_for("animation.gif")
            fields.animation(run, run.solution).save(path, PillowWriter(fps=12), dpi=90)
            print(path)
    if not written:
        raise BadInput(f"{run.folder} holds nothing for that to show")


def main() -> None:
    arguments = parse()
    matplotlib.rc("font", size=9)
    matplotlib.rc("lines", linewidth=1.2)
    matplotlib.rc("axes.formatter", limits=(-3, 4))
    matplotlib.rc("figure.constrained_layout", use=True)
    matplotlib.rc("savefig", dpi=200)
    matplotlib.rc("pdf", fonttype=42)
    try:
        draw(arguments)
    except (BadInput, OSError) as error:
        print(f"tppinn-plot: {error}", file=sys.stderr)
        sys.exit(2)
