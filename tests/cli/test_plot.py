"""tppinn-plot, on runs of each kind."""

import json
import shutil
import subprocess
import tracemalloc
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import CONFIGS, ROOT, tppinn
from matplotlib.image import imread
from test_dimensions import PROBLEMS
from tppinn.plot import cli, views
from tppinn.plot.run import Run
from tppinn.plot.solution import Solution

BRIEF = ["network.hidden=[5]", "training.stages=2", "training.optimizers={name='lm', steps=3}"]


# Its axes all differ, and one is periodic.
VOLUME = """
    domain = { p = [0, "2*pi"], q = [0, 1], r = [1, 4], t = [0, 0.1] }
    pde = { fields = { u = "real" }, equations = ["u_t = 1"] }
    initial.u = "(2 + cos(p))*q*r"
    reference = { kind = "exact", u = "(2 + cos(p))*q*r + t" }
    boundary.p.periodic = true
    output.points = { p = 8, q = 5, r = 7, t = 3 }
"""


def train(config, *settings):
    Path("case.toml").write_text(config)
    tppinn("case.toml", "--output", "out", settings=settings)
    return Run(Path("out"))


def drawn(name, run):
    return cli.FIGURES[name](run, [])


def labels_of(figure):
    """Those of each panel that is no colour bar."""
    return [(axes.get_xlabel(), axes.get_ylabel()) for axes in figure.axes if axes.get_xlabel()]


def plot(*arguments, status=0):
    finished = subprocess.run(["tppinn-plot", *arguments], capture_output=True, text=True)
    assert finished.returncode == status, finished.stderr
    assert status != 0 or finished.stderr == ""
    return [Path(line) for line in finished.stdout.splitlines()] or finished.stderr


def assert_drawn(paths, names):
    assert [path.stem for path in paths] == names.split()
    for path in paths:
        assert imread(path)[..., :3].std() > 0.01


def test_a_run_in_one_dimension_gets_the_papers_figures():
    title = r"title='Costs $5 and $\broken{'"
    tppinn(CONFIGS / "droplet/moving.toml", "--output", "out", settings=[*BRIEF, title])
    assert_drawn(plot("out"), "overview densities sections surface phase points losses series")
    (pdf,) = plot("out", "--figures", "sections", "--times", "1", "--format", "pdf")
    assert pdf.read_bytes().startswith(b"%PDF")
    assert "outside the solution" in plot("out", "--figures", "sections", "--times", "-1", status=2)

    shutil.copytree("out", "_$other$")
    assert_drawn(plot("out", "_$other$"), "comparison")


def test_a_run_in_two_dimensions_gets_snapshots_and_an_animation():
    plane = ["domain.y=[0, 1]", "boundary.y.periodic=true", "output.points={x=9, y=8, t=4}"]
    tppinn("heat.toml", "--output", "out", settings=[*BRIEF, *plane])
    names = "overview snapshots animation"
    assert_drawn(plot("out", "--figures", *names.split()), names)


def test_without_space_the_fields_are_drawn_against_time():
    run = train(PROBLEMS["oscillator"], "domain.t=[0, 3]")
    assert_drawn(plot("out"), "overview trajectories losses series")
    figure = drawn("trajectories", run)
    assert labels_of(figure) == [("t", "x"), ("t", "y")]
    t, x = figure.axes[0].lines[-1].get_data()
    assert np.allclose(x, np.sin(t), atol=1e-3)
    assert "holds nothing" in plot("out", "--figures", "animation", "points", status=2)


def test_axes_have_the_users_names():
    run = train(PROBLEMS["cylinder"])
    assert labels_of(drawn("snapshots", run))[0] == ("r", "z")
    assert labels_of(drawn("points", run)) == [("t", "r")]
    assert labels_of(drawn("surface", run)) == [("r", "z")]
    assert drawn("densities", run).axes[0].get_title().endswith(", z = 0.5")


def test_a_plane_is_drawn_from_the_model_with_its_phase_and_in_symbols():
    settings = [
        "pde.fields={psi='complex'}",
        "pde.equations='psi_t = i*psi'",
        "initial.psi='x + i*y'",
    ]
    Path("turn.toml").write_text("domain = { x = [-1, 1], y = [-1, 1], t = [0, 30] }")
    tppinn("turn.toml", "--output", "out", settings=[*settings, "output.points={x=5, y=5, t=51}"])
    figure = drawn("phase", Run(Path("out")))
    assert [axes.get_title() for axes in figure.axes[:4]] == [f"t = {t}" for t in (0, 9, 21, 30)]
    assert figure.axes[-1].get_ylabel() == "arg \N{GREEK SMALL LETTER PSI}"
    places = np.linspace(-1.25, 1.25, 601)[1::2].clip(-1, 1)
    wanted = np.arctan2(places[:, None], places)
    assert np.allclose(figure.axes[0].images[0].get_array(), wanted, atol=1e-2)

    style = ("--range", "0", "3", "--cmap", "gray", "--size", "6", "2")
    assert imread(plot("out", "--figures", "snapshots", *style)[0]).shape[:2] == (400, 1200)
    assert "--range" in plot("out", "--range", "3", "0", status=2)


def test_a_volume_is_shown_by_slices_and_column_densities():
    solution = train(VOLUME).solution
    p, q, r = (solution.axes[name] for name in "pqr")
    wave = 2 + np.cos(p)
    wanted = {
        "u, r = 2.5": np.outer(q, wave) * 2.5,
        "u, q = 0.5": np.outer(r, wave) * 0.5,
        "u, p = 3.14": np.outer(r, q),
        "∫ u dr": np.outer(q, wave) * 7.5,
        "∫ u dq": np.outer(r, wave) * 0.5,
        "∫ u dp": np.outer(r, q) * 4 * np.pi,
    }
    pictures = views.learned(solution, "u", [0])
    assert [picture.title for picture in pictures] == list(wanted)
    for picture in pictures:
        assert np.allclose(picture.values[0], wanted[picture.title], atol=1e-2), picture.title
    names = "overview densities sections surface snapshots points losses series animation"
    assert_drawn(plot("out"), names)


def test_a_volume_is_never_held_whole():
    with h5py.File("large.h5", "w") as file:
        for name in ("u", "reference/u"):
            file.create_dataset(name, (100, 48, 48, 48), float, chunks=(1, 48, 48, 48), fillvalue=1)
        for dimension, name in zip(file["u"].dims, "tzyx", strict=True):
            file[name] = np.arange(100.0 if name == "t" else 48.0)
            file[name].make_scale()
            dimension.attach_scale(file[name])
        tracemalloc.start()
        solution = Solution.from_file(file, {})
        assert not solution.error.any()
        views.compared(views.middle_line(solution), "u", range(100))
        assert (views.learned(solution, "u", range(0, 100, 2))[-1].values == 47).all()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < file["u"].nbytes / 4


@pytest.mark.parametrize(
    ("settings", "name"), [([], "Chebyshev patches"), (BRIEF, "neural networks")]
)
def test_the_caption_names_the_ansatz(settings, name):
    tppinn("heat.toml", "--output", "out", settings=settings)
    figure = drawn("losses", run := Run(Path("out")))
    cli.curves.add_caption(figure, run)
    assert figure.get_supxlabel() == f"Solved by {name}"


def test_a_run_of_format_1_is_drawn():
    figures = plot(ROOT / "tests/formats/1", "--output", "figures")
    assert_drawn(figures, "overview densities sections surface points losses series")


@pytest.mark.parametrize(
    ("config", "space", "exact"),
    [
        (PROBLEMS["oscillator"], "", np.sin),
        (PROBLEMS["ring"], "θ", lambda t, angle: np.exp(-t / 10) * np.sin(angle - t)),
        (VOLUME, "pqr", lambda t, r, q, p: (2 + np.cos(p)) * q * r + t),
    ],
    ids=["0D", "1D", "3D"],
)
def test_stages_alone_give_the_solution(config, space, exact):
    train(config)
    for name in ("solution.h5", "summary.json"):
        Path("out", name).unlink()
    solution = Run(Path("out")).solution
    assert solution.space == list(space)
    wanted = exact(*np.meshgrid(*solution.axes.values(), indexing="ij"))
    assert np.allclose(next(iter(solution.fields.values())), wanted, atol=1e-2)


def test_unknowns_are_shown():
    tppinn(CONFIGS / "inverse/ramp.toml", "--output", "out", settings=BRIEF)
    assert_drawn(plot("out", "--figures", "unknowns"), "unknowns")


def test_a_run_that_is_going_on_is_drawn_from_its_stages():
    tppinn(CONFIGS / "droplet/moving.toml", "--output", "out", settings=BRIEF)
    for name in ("solution.h5", "stages/0002.h5"):
        Path("out", name).unlink()
    Path("out/summary.json").write_text(json.dumps({"status": "running"}))
    with Path("out/history.csv").open("a") as history:
        history.write("2,7,0.3")
    assert_drawn(plot("out", "--figures", "overview"), "overview")


@pytest.mark.parametrize("folder", ["nowhere", "."])
def test_what_is_no_run_is_refused(folder):
    assert "is not a run's folder" in plot(folder, status=2)
