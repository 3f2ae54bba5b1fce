"""A trained run at any points, by `eval`."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import CONFIGS, arrays, table, tppinn


def evaluate(points, *expressions, status=0, **options):
    Path("points.csv").write_text(points)
    return tppinn("eval", "out", "points.csv", *expressions, status=status, **options)


def test_derivatives_come_from_the_stage_files_alone():
    Path("state.csv").write_text(
        "x,u\n" + "".join(f"{x},{np.sin(np.pi * x)}\n" for x in np.linspace(0, 1, 200))
    )
    tppinn(
        "heat.toml",
        "--output",
        "run",
        settings=["training.tolerance=1e-7", "initial.file=state.csv"],
    )
    shutil.copytree("run/stages", "out/stages")
    Path("state.csv").unlink()

    printed = evaluate("t;x\n1;0,3\n0;0,5\n0,4;0,9\n", "u_xx", "max(u_t, -9)/k", ranks=2).stdout
    columns = table(printed)
    assert list(columns) == ["x", "t", "u_xx", "max(u_t, -9)/k"]
    assert list(columns["x"]) == [0.3, 0.5, 0.9]
    exact = -(np.pi**2) * np.exp(-0.1 * np.pi**2 * columns["t"]) * np.sin(np.pi * columns["x"])
    assert columns["u_xx"] == pytest.approx(exact, rel=1e-4)
    assert columns["max(u_t, -9)/k"] == pytest.approx(exact, rel=1e-4)


def test_a_complex_field_is_two_columns_and_periodic_to_the_bit():
    tppinn(CONFIGS / "droplet/moving.toml", "--output", "out", settings=["domain.t=[0, 2]"])
    columns = table(evaluate("x,t\n-60,1\n60,1\n0,0\n").stdout)
    assert list(columns) == ["x", "t", "psi_real", "psi_imag"]
    assert columns["psi_real"][0] == columns["psi_real"][1]
    psi = arrays("out/solution.h5")["psi"]
    assert columns["psi_real"][2] == pytest.approx(psi[0, psi.shape[1] // 2].real, abs=1e-12)


@pytest.mark.parametrize("mark", range(4))
def test_an_expression_may_start_with_a_minus_anywhere_after_two_dashes(mark):
    tppinn("heat.toml", "--output", "out")
    Path("points.csv").write_text("x,t\n0.5,0\n")
    words = ["out", "points.csv", "u", "-abs(u)", "--u"]
    words.insert(mark, "--")
    printed = subprocess.check_output(["tppinn-mpi", "eval", *words], text=True)
    assert np.ravel(list(table(printed).values())) == pytest.approx([0.5, 0, 1, -1, 1], abs=1e-3)


def test_what_cannot_be_evaluated_is_refused():
    assert "no finished stage" in evaluate("x,t\n0,0\n", status=2).stderr
    tppinn("heat.toml", "--output", "out")
    refusal = evaluate("x,t\n0,0\n\n0.5,1.5\n", status=2)
    assert "points.csv: row 4: t = 1.5 is outside the domain, 0 to 1" in refusal.stderr
    assert refusal.stdout == ""
    assert "unknown name 'v'" in evaluate("x,t\n0,0\n", "v", status=2).stderr
