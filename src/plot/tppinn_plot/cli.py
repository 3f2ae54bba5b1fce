"""The command tppinn-plot."""

import argparse
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import matplotlib
from matplotlib.animation import PillowWriter
from matplotlib.figure import Figure

from . import curves, fields
from .run import BadInput, Run, Solution

Maker = Callable[[Run, Sequence[float]], Figure | None]


def of_solution(draw: Callable[[Run, Solution, Sequence[float]], Figure | None]) -> Maker:
    return lambda run, times: draw(run, run.solution, times) if run.solution else None


def overview(run: Run, _: Sequence[float]) -> Figure | None:
    panels = [
        *curves.loss_panels(run)[:1],
        *curves.unknown_panels(run),
        *curves.series_panels([run]),
    ]
    if run.solution is None:
        return curves.figure_of(panels)
    rows = len(run.solution.fields)
    figure = Figure(figsize=(11, 0.3 + 2.8 * rows + (2.6 if panels else 0)))
    rows_of = figure.add_gridspec(2, height_ratios=(2.8 * rows, 2.6 if panels else 0.01))
    fields.draw_densities(figure.add_subfigure(rows_of[0]), run, run.solution)
    curves.draw_panels(figure.add_subfigure(rows_of[1]), panels[:3], max(len(panels[:3]), 1))
    return figure


FIGURES: dict[str, Maker] = {
    "overview": overview,
    "densities": of_solution(fields.densities),
    "sections": of_solution(fields.sections),
    "surface": of_solution(fields.surface),
    "snapshots": of_solution(fields.snapshots),
    "points": lambda run, _: curves.points(run),
    "losses": lambda run, _: curves.figure_of(curves.loss_panels(run)),
    "series": lambda run, _: curves.figure_of(curves.series_panels([run])),
    "unknowns": lambda run, _: curves.figure_of(curves.unknown_panels(run)),
}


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
        choices=[*FIGURES, "animation"],
        metavar="NAME",
        help=f"of {', '.join(FIGURES)}, animation [all that apply; the animation only in 2D]",
    )
    parser.add_argument("--times", nargs="+", type=float, default=[], help="of the sections")
    parser.add_argument("--format", choices=("png", "pdf"), default="png")
    parser.add_argument("--output", type=Path, metavar="DIR", help="[the first RUN/figures]")
    return parser.parse_args()


def draw(arguments: argparse.Namespace) -> None:
    runs = [Run(folder) for folder in arguments.runs]
    run = runs[0]
    folder = arguments.output or run.folder / "figures"
    written = []

    def path_for(name: str) -> Path:
        folder.mkdir(parents=True, exist_ok=True)
        written.append(name)
        return Path(folder / name)

    def save(name: str, figure: Figure | None) -> None:
        if figure is not None:
            path = path_for(f"{name}.{arguments.format}")
            figure.savefig(path)
            print(path, flush=True)

    if len(runs) > 1:
        if arguments.figures:
            raise BadInput("--figures is for one run; several are drawn as one comparison")
        save("comparison", curves.comparison(runs))
        return
    is_2d = run.solution is not None and run.solution.is_2d
    for name in arguments.figures or [*FIGURES, *(["animation"] if is_2d else [])]:
        if name in FIGURES:
            figure = FIGURES[name](run, arguments.times)
            if figure is not None and name == "overview":
                figure.suptitle(run.title, parse_math=False)
            save(name, figure)
        elif run.solution:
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
