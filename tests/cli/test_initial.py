"""Initial data from files."""

from pathlib import Path

import numpy as np
import pytest
from conftest import CONFIGS, arrays, summary, tppinn

RUN = ("heat.toml", "--output", "out")


def write_state(x, header="x,u"):
    np.savetxt("state.csv", np.stack([x, np.sin(np.pi * x)], 1), delimiter=",", header=header)


def test_an_uneven_grid_in_any_order_will_do():
    chance = np.random.default_rng(0)
    write_state(chance.permutation([0, 1, *chance.random(150)]))
    tppinn(*RUN, settings=["initial={file='state.csv', u='none'}"])
    assert summary("out")["error"]["l2"] < 1e-4


@pytest.mark.parametrize(
    ("config", "settings"),
    [("moving", ["reference.kind=spectral"]), ("breathing-2d", [])],
)
def test_a_solution_goes_on_from_a_named_time(config, settings):
    path = CONFIGS / f"droplet/{config}.toml"
    whole = [*settings, "domain.t=[0, 1]", "output.points.t=3"]
    tppinn("reference", path, "--output", "first", settings=whole)
    onwards = ["domain.t=[5, 5.5]", "initial={file='first/solution.h5', time=0.5}"]
    tppinn("reference", path, "--output", "second", settings=[*whole, *onwards])
    first, second = (arrays(f"{name}/solution.h5")["psi"][-1] for name in ("first", "second"))
    assert abs(first - second).max() < 1e-4


@pytest.mark.parametrize(
    ("x", "header", "setting", "message"),
    [
        ([0, 0.5], "x,u", "", "x runs from 0 to 0.5, and the domain from 0 to 1"),
        ([0, 0.5, 0.5, 1], "x,u", "", "row 4: this point is in the file twice"),
        ([0, 1], "x,v", "", "none of its columns"),
        ([0, 1], "x,u", "initial.time=3", "there is no column t"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(x, header, setting, message):
    write_state(np.array(x), header)
    settings = ["initial.file=state.csv", *filter(None, [setting])]
    assert message in tppinn(*RUN, status=2, settings=settings).stderr
    assert not Path("out").exists()
