"""One network over ranges of constants."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import HEAT, arrays, assert_same_run, stop_after, summary, table, tppinn
from numpy import exp, pi, sin

FAMILY = [
    "parameters={k=[0.05, 0.15], A=[1, 2]}",
    "initial.u='A*sin(pi*x)'",
    "reference.u='A*exp(-k*pi^2*t)*sin(pi*x)'",
    "observables.heat='u'",
    "training.tolerance=1e-2",
    "training.stages=2",
]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("family")
    (folder / "heat.toml").write_text(HEAT)
    tppinn("heat.toml", "--output", "out", ranks=2, settings=FAMILY, cwd=folder)
    return folder / "out"


def test_the_model_is_right_between_the_members_that_judged_it(trained):
    x, t, k, a = np.random.default_rng(0).uniform([0, 0, 0.05, 1], [1, 1, 0.15, 2], (500, 4)).T
    np.savetxt("points.csv", np.stack([x, t, k, a], 1), delimiter=",", header="x,t,k,A")
    found = table(tppinn("eval", trained, "points.csv", "u", "u/A").stdout)
    wanted = exp(-k * pi**2 * t) * sin(pi * x)
    assert np.linalg.norm(found["u"] - a * wanted) < 5e-3 * np.linalg.norm(a * wanted)
    assert found["u/A"] == pytest.approx(found["u"] / a)


def test_the_estimate_is_that_of_the_worst_member(trained):
    report = summary(trained)
    assert len(report["members"]) == 7
    assert report["error"]["l2"] == max(member["error"]["l2"] for member in report["members"])
    assert 0.8 < report["error"]["estimate"] / report["error"]["fields"]["u"] < 2


def test_each_member_has_its_integrals(trained):
    found = arrays(trained / "solution.h5")
    for n in range(1, 8):
        k, a = (found[f"members/{n}/parameters/{name}"] for name in "kA")
        wanted = 2 * a / pi * exp(-k * pi**2 * found["t"])
        assert found[f"members/{n}/observables/heat"] == pytest.approx(wanted, rel=2e-2)
        assert found[f"members/{n}/reference/observables/heat"] == pytest.approx(wanted, rel=1e-3)


def test_the_figures_take_parameters(trained):
    shutil.copytree(trained, "out")
    subprocess.run(["tppinn-plot", "out", "--figures", "parameters"], check=True)
    subprocess.run(["tppinn-plot", "out", "--figures", "sections", "--at", "k=0.07"], check=True)
    assert {path.stem for path in Path("out/figures").iterdir()} == {"parameters", "sections"}
    refusal = subprocess.run(["tppinn-plot", "out", "--at", "q=1"], capture_output=True, text=True)
    assert refusal.returncode == 2 and "no parameter" in refusal.stderr


def test_a_point_outside_a_range_is_refused(trained):
    Path("points.csv").write_text("x,t,k,A\n0.5,0.5,0.2,1\n")
    assert "k = 0.2 is outside its range" in tppinn("eval", trained, "points.csv", status=2).stderr


def test_a_family_restarts_bit_for_bit(trained, start):
    stop_after(start, 25, FAMILY, ranks=2)
    tppinn("heat.toml", "--output", "out", ranks=2, settings=FAMILY)
    assert_same_run(trained, "out")


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("network.kind=chebyshev", "not of polynomials"),
        ("constants.k=1", "takes the place of the constant"),
        ("parameters={B=[0, 1], C=[0, 1], D=[0, 1]}", "there may be 4 parameters"),
        ("initial.u='sin(pi*x)/(A - 1)'", "(with A = 1, k = 0.05)"),
        ("domain.x=[0, 'A']", "domain.x"),
    ],
)
def test_what_a_family_cannot_be_is_refused(setting, cause):
    assert cause in tppinn("check", "heat.toml", status=2, settings=[*FAMILY, setting]).stderr
