"""Figures of training, and of what is recorded against time."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure, FigureBase

from .run import Run
from .solution import Array, Solution
from .symbols import symbol

TERMS = ("pde", "initial", "boundary", "observations", "weight_penalty", "slope_recovery")
# With more, the loss is a saw whose teeth run together.
MOST_STAGES_BY_STEP = 20
Panel = Callable[[Axes], object]


def add_caption(figure: Figure, run: Run) -> None:
    if run.ansatz:
        figure.supxlabel(f"Solved by {run.ansatz}", x=0.99, ha="right", size=7, color="0.4")


def draw_panels(figure: FigureBase, panels: Sequence[Panel], columns: int) -> None:
    for n, panel in enumerate(panels, 1):
        panel(figure.add_subplot(-(-len(panels) // columns), columns, n))


def figure_of(panels: Sequence[Panel]) -> Figure | None:
    if not panels:
        return None
    columns = 2 if len(panels) == 4 else min(len(panels), 3)
    figure = Figure(figsize=(3.9 * columns + 0.6, 2.9 * -(-len(panels) // columns) + 0.3))
    draw_panels(figure, panels, columns)
    return figure


def trajectory_panels(solution: Solution) -> list[Panel]:
    """Each field of a problem without space, against time."""

    def panel(name: str) -> Panel:
        def draw(axes: Axes) -> None:
            t, values = solution.axes["t"], solution.fields[name][()]
            parts: dict[str, Callable[[Array], Array]] = {"learned": np.real}
            if np.iscomplexobj(values):
                parts = {"real part": np.real, "imaginary part": np.imag}
            if name in solution.reference:
                wanted = np.transpose(
                    [part(solution.reference[name][()]) for part in parts.values()]
                )
                axes.plot(t, wanted, "0.7", lw=3)[0].set_label("reference")
            for (label, part), colour in zip(parts.items(), ("C3", "C0"), strict=False):
                axes.plot(t, part(values), colour, lw=1, label=label)
            axes.set(xlabel="t", ylabel=symbol(name))
            if len(axes.lines) > 1:
                axes.legend(loc="upper right")

        return draw

    return [panel(name) for name in solution.fields]


def loss_panels(run: Run) -> list[Panel]:
    """Each term of the loss, and then the error, against the step; or each stage's last."""
    history, along = run.history, "step"
    if history and history["stage"].max() > MOST_STAGES_BY_STEP:
        is_last = np.diff(history["stage"], append=np.inf) != 0
        history = {name: column[is_last] for name, column in history.items()}
        history["steps"], along = history["stage"], "stage"

    def terms(axes: Axes) -> None:
        for term in (term for term in TERMS if history[term].any()):
            # A warm start meets its initial data to rounding, which would squash the rest.
            values = np.ma.masked_less(history[term], 1e-16 * history["loss"])
            axes.semilogy(history["steps"], values, lw=0.7, label=term.replace("_", " "))
        axes.set(xlabel=along, ylabel="loss")
        axes.legend(loc="upper right")

    def errors(axes: Axes) -> None:
        known = np.isfinite(history["error_l2"])
        for name in ("l2", "l2_modulus"):
            axes.semilogy(history["steps"][known], history[f"error_{name}"][known], label=name)
        axes.set(xlabel=along, ylabel="error of the stage in training")
        axes.legend(loc="upper right")

    if not history:
        return []
    return [terms, errors] if np.isfinite(history["error_l2"]).any() else [terms]


def series_panels(runs: Sequence[Run]) -> list[Panel]:
    """The error, the invariants' change and the observables, against time."""
    lines: dict[str, list[tuple[Run, Solution, np.ndarray]]] = {}
    for run in runs:
        if (solution := run.solution) is None:
            continue
        named = {} if solution.error is None else {"error": solution.error}
        named |= {f"change in {n}": v - v[0] for n, v in solution.group("invariants").items()}
        for name, values in (named | solution.group("observables")).items():
            lines.setdefault(name, []).append((run, solution, values))

    def panel(name: str) -> Panel:
        def draw(axes: Axes) -> None:
            for run, solution, values in lines[name]:
                colour = f"C{runs.index(run)}"
                axes.plot(solution.axes["t"], values.real, colour)
                if np.iscomplexobj(values):
                    axes.plot(solution.axes["t"], values.imag, colour, linestyle="--")
            is_log = name == "error" and any((line[2] > 0).any() for line in lines[name])
            axes.set(xlabel="t", ylabel=symbol(name), yscale="log" if is_log else "linear")

        return draw

    return [panel(name) for name in lines]


def unknown_panels(run: Run) -> list[Panel]:
    """The constants against the step; each function with two standard errors around it."""
    prefix = "unknowns."
    constants = [name for name in run.history if name.startswith(prefix) and "[" not in name]

    def converging(axes: Axes) -> None:
        for name in constants:
            values = run.history[name]
            label = f"{symbol(name.removeprefix(prefix))} = {values[-1]:.6g}"
            axes.plot(run.history["steps"], values, label=label)
        axes.set(xlabel="step", ylabel="value")
        axes.locator_params("x", integer=True)
        axes.legend(ncols=1 + len(constants) // 9, fontsize=8 if len(constants) < 9 else 5)

    def function(solution: Solution, name: str) -> Panel:
        def draw(axes: Axes) -> None:
            *slower, axis = run.summary["unknown_axes"][name].split(", ")
            values = solution.group("unknowns")[name]
            if slower:
                while values.ndim > 2:
                    values = values[len(values) // 2]
                mesh = axes.pcolormesh(solution.axes[axis], solution.axes[slower[-1]], values)
                axes.figure.colorbar(mesh, label=name)
                axes.set(xlabel=axis, ylabel=slower[-1])
                return
            width = 2 * solution.group("standard_errors")[name]
            axes.fill_between(solution.axes[axis], values - width, values + width, alpha=0.3)
            axes.plot(solution.axes[axis], values)
            axes.set(xlabel=axis, ylabel=symbol(name))

        return draw

    solution = run.solution
    functions = (
        [function(solution, name) for name in solution.group("unknowns")] if solution else []
    )
    return [converging, *functions] if constants else functions


def points(run: Run) -> Figure | None:
    """Some of each stage's points, and the edges of its patches, along the first coordinate."""
    if not run.stage_files or not run.space:
        return None
    figure = Figure(figsize=(9, 4.4))
    axes = figure.subplots()
    stages = run.of_stages("points")
    thinning = 1 + len(stages) // 20
    for n, term in enumerate(TERMS):
        if found := [stage[term][:, ::thinning] for stage in stages if term in stage]:
            x, *_, t = np.concatenate(found, axis=1)
            axes.plot(t, x, ".", ms=1.2, color=f"C{n}", label=term, rasterized=True)
    cuts = [[(e["t"][0], x), (e["t"][-1], x)] for e in run.patch_edges for x in e["x"][1:-1]]
    axes.add_collection(LineCollection(cuts, colors="0.3", linewidths=0.4))
    axes.set(xlabel="t", ylabel=run.space[0])
    axes.margins(0.01)
    figure.legend(loc="outside lower center", ncols=4, markerscale=6)
    return figure


def comparison(runs: Sequence[Run]) -> Figure | None:
    def loss(axes: Axes) -> None:
        for n, run in enumerate(runs):
            if history := run.history:
                axes.semilogy(history["seconds"], history["loss"], f"C{n}", lw=0.7)
        axes.set(xlabel="seconds", ylabel="loss")

    figure = figure_of(
        [*series_panels(runs), *([loss] if any(run.history for run in runs) else [])]
    )
    if figure is not None:
        handles = [figure.axes[0].plot([], [], f"C{n}")[0] for n in range(len(runs))]
        # A legend leaves out what starts with "_".
        names = [f" {run.folder}" + (f" ({run.ansatz})" if run.ansatz else "") for run in runs]
        legend = figure.legend(handles, names, loc="outside lower center", ncols=min(len(runs), 2))
        for text in legend.get_texts():
            text.set_parse_math(False)
    return figure
