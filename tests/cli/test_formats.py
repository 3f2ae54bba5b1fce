"""Files of each released format version still open whole: tests/formats has a stopped run."""

import shutil

import numpy as np
import pytest
from conftest import ROOT, arrays, contents, summary, table, tppinn

VERSIONS = sorted((ROOT / "tests/formats").iterdir())


@pytest.fixture(params=VERSIONS, ids=lambda path: path.name, autouse=True)
def old_run(request, scratch):
    shutil.copytree(request.param, "out")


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
