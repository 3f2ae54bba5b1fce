"""Files of each released format version still open whole: tests/formats has a stopped run."""

import csv
import shutil

import numpy as np
import pytest
from conftest import ROOT, arrays, contents, summary, table, tppinn

VERSIONS = sorted((ROOT / "tests/formats").iterdir())


@pytest.fixture(params=VERSIONS, ids=lambda path: path.name, autouse=True)
def old_run(request, scratch):
    shutil.copytree(request.param, "out")


def first_loss(run):
    with open(f"{run}/history.csv") as file:
        return float(next(csv.DictReader(file))["loss"])


def test_its_stages_give_its_solution():
    solution = arrays("out/solution.h5")
    printed = tppinn("eval", "out", "out/solution.h5").stdout
    assert np.allclose(table(printed)["u"], solution["u"].ravel(), rtol=0, atol=1e-12)


def test_its_checkpoint_resumes_inside_a_stage():
    before = contents("out/stages")
    assert "step 0 " not in tppinn("out/config.toml", "--output", "out").stdout.split("resuming")[1]
    assert summary("out")["error"]["l2"] < 1e-3
    assert contents("out/stages").items() > before.items()


def test_its_solution_serves_as_initial_data():
    end = arrays("out/solution.h5")["t"][-1]
    settings = [f"domain.t=[{end}, 1]", "initial.file=out/solution.h5"]
    tppinn("heat.toml", "--output", "next", settings=settings)
    assert summary("next")["error"]["l2"] < 1e-3


def test_its_seed_gives_the_same_weights_and_points():
    tppinn("out/config.toml", "--output", "again")
    assert first_loss("again") == pytest.approx(first_loss("out"), rel=1e-9)
