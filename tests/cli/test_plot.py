"""tppinn-plot, on runs of each kind."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import CONFIGS, tppinn
from matplotlib.image import imread

BRIEF = ["network.hidden=[5]", "training.stages=2", "training.optimizers={name='lm', steps=3}"]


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
    assert_drawn(plot("out"), "overview densities sections surface points losses series")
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
