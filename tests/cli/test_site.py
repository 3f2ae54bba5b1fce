"""A run's whole life, on the libraries of this build. tools/site-check runs it on Debian's."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import arrays, assert_same_run, stop_after, summary, table, tppinn

SETTINGS = ["training.stages=30", "training.tolerance=1e-5"]


def exact(x, t):
    return np.exp(-0.1 * np.pi**2 * t) * np.sin(np.pi * x)


def test_two_ranks_train_stop_resume_and_evaluate_and_h5py_reads_every_file(start):
    assert stop_after(start, 8, SETTINGS, ranks=2) == 75
    assert summary("out")["status"] == "interrupted"
    tppinn("heat.toml", "--output", "out", ranks=2, settings=SETTINGS)
    tppinn("heat.toml", "--output", "unbroken", ranks=2, settings=SETTINGS)
    assert_same_run("out", "unbroken")

    Path("points.csv").write_text("x,t\n0.3,0.1\n0.5,0.95\n")
    printed = table(tppinn("eval", "out", "points.csv").stdout)
    assert printed["u"] == pytest.approx(exact(printed["x"], printed["t"]), rel=1e-4)

    assert all(arrays(path) for path in Path("out").rglob("*.h5"))
    with h5py.File("out/solution.h5") as solution:
        t, x = (dimension[0][()] for dimension in solution["u"].dims)
        assert solution["u"][()] == pytest.approx(exact(x, t[:, None]), abs=1e-4)


def test_the_spectral_solver_runs_on_two_ranks():
    Path("wave.toml").write_text(
        "domain = { x = [0, '2*pi'], t = [0, 1] }\n"
        "pde = { fields = { u = 'real' }, equations = ['u_t + u_x = 0'] }\n"
        "initial.u = 'sin(x)'\n"
        "boundary.x.periodic = true\n"
    )
    tppinn("reference", "wave.toml", "--output", "out", ranks=2)
    written = arrays("out/solution.h5")
    assert written["u"] == pytest.approx(np.sin(written["x"] - written["t"][:, None]), abs=1e-6)
