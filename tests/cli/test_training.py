"""Problems with known solutions, from config to files."""

import csv
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray
from conftest import CONFIGS, arrays, assert_same_run, summary, tppinn

PERIODIC = ["boundary.x={periodic=true, lower=[], upper=[]}", "domain.x=[0, '2*pi']"]


def exact(solution):
    return [f"initial.u='{solution}'", f"reference.u='{solution}'"]


PROBLEMS = {
    "dirichlet": [],
    "neumann": [*exact("exp(-k*pi^2*t)*cos(pi*x)"), "boundary.x={lower='u_x=0', upper='u_x=0'}"],
    "robin and forced": [
        *exact("exp(x)*cos(t)"),
        "pde.equations=['u_t = (1 + x*t)*u_xx - exp(x)*(sin(t) + (1 + x*t)*cos(t))']",
        "boundary.x={lower='u_x = u', upper='u = exp(1)*cos(t)'}",
    ],
    "driven from rest": [
        *exact("t*x"),
        "pde.equations=['u_t = u_xx + x']",
        "boundary.x.upper='u = t'",
    ],
    "wave": [
        *exact("cos(pi*t)*sin(pi*x)"),
        "pde.equations=['u_tt = u_xx']",
        "initial.u_t=0",
        "training.stages=3",
    ],
    "mixed derivative": [
        *PERIODIC,
        *exact("sin(x - t/2)"),
        "pde.equations=['u_t - u_xxt + u_x = 0']",
    ],
    "eighth order": [*PERIODIC, *exact("exp(-t)*sin(x)"), "pde.equations='u_t + u_xxxxxxxx = 0'"],
    "system": [
        *PERIODIC,
        *exact("sin(x - t)"),
        "pde={fields={v='complex'}, equations=['u_t + imag(v_x) = 0', 'v_t + u_x*i = u']}",
        "initial.v='exp(i*x)'",
        "reference.v='exp(i*(x - t))'",
    ],
    "quench": [
        *exact("exp(-k*pi^2*t - max(t - 0.4, 0))*sin(pi*x)"),
        "pde.equations=['u_t = k*u_xx - step(t - 0.4)*u']",
        "domain.breaks=[0.4]",
    ],
    "other units": [
        *exact("1e7*exp(-k*pi^2*t*1e12)*sin(pi*x*1e6)"),
        "constants.k=1e-16",
        "domain={x=[0, 1e-6], t=[0, 1e3]}",
    ],
    "two dimensions": [
        *exact("exp(-2*k*pi^2*t)*sin(pi*x)*cos(pi*y)"),
        "domain.y=[0, 2]",
        "boundary.y.periodic=true",
        "pde.equations=['u_t = k*(u_xx + u_yy)']",
    ],
    "few points": ["training.points={interior=1500, initial=100}"],
    "many points": ["training.points={interior=20000, initial=2000}"],
    "a plain network": ["network.hidden=[10, 10]"],
    "plain networks on patches": ["network={hidden=[8, 8], patches=3}"],
    "float32": ["training.precision=float32"],
}


@pytest.mark.parametrize("name", PROBLEMS)
def test_the_default_tolerance_is_met(name):
    tppinn("heat.toml", "--output", "out", settings=PROBLEMS[name])
    assert summary("out")["status"] == "done"
    assert summary("out")["error"]["l2"] < 1e-3


def test_the_folder_holds_what_the_manual_says():
    config = CONFIGS / "droplet/moving.toml"
    settings = ["domain.t=[0, 4]", "output.points={x=64, t=9}", "training.stages=2"]
    printed = tppinn(config, ranks=2, settings=settings).stdout
    assert "stage 2 finished" in printed and "stopped by" in printed and "\r" not in printed

    folder = Path("runs/moving")
    with h5py.File(folder / "solution.h5") as file:
        assert file.attrs["format_version"] == 1
        assert np.array_equal(file["x"], np.linspace(-60, 60, 64, endpoint=False))
        assert np.array_equal(file["t"], np.linspace(0, 4, 9))
        assert [axis[0].name for axis in file["psi"].dims] == ["/t", "/x"]
        psi, reference = file["psi"][()], file["reference/psi"][()]
        assert np.allclose(file["invariants/norm"], 1, atol=1e-3)

    with xarray.open_dataset(folder / "solution.h5", engine="h5netcdf") as dataset:
        assert dataset["psi"].dims == ("t", "x")
        assert np.array_equal(dataset["psi"].sel(t=2), psi[4])

    result = summary(folder)
    size = np.linalg.norm(reference)
    assert result["error"]["l2"] == pytest.approx(np.linalg.norm(psi - reference) / size)
    modulus = np.linalg.norm(abs(psi) - abs(reference)) / size
    assert result["error"]["l2_modulus"] == pytest.approx(modulus)
    assert result["invariants"]["momentum"]["initial"] == pytest.approx(np.pi / 12, rel=1e-3)
    assert [stage["edges"] for stage in result["stages"]] == [[0, 2], [2, 4]]
    assert result["ranks"] == len(result["devices"]) == 2

    with (folder / "history.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert float(rows[-1]["loss"]) == result["stages"][-1]["loss"]
    assert float(rows[0]["error_l2"]) > 0.1 > 1e-3 > float(rows[-1]["error_l2"])

    tppinn(folder / "config.toml", "--output", "again", ranks=2)
    assert_same_run(folder, "again")


def test_training_never_reads_the_reference():
    tppinn("heat.toml", "--output", "with")
    tppinn("heat.toml", "--output", "without", settings=["reference.kind=none"])
    assert np.array_equal(arrays("with/solution.h5")["u"], arrays("without/solution.h5")["u"])
    assert summary("without")["error"]["l2"] is None
    assert summary("without")["error"]["estimate"] > summary("with")["error"]["l2"] / 1.4


def test_optimizers_run_in_turn_and_say_why_they_stopped():
    optimizers = (
        "[{name='adam', steps=7}, {name='lbfgs', steps=5}, {name='lm', loss_threshold=1e-4}]"
    )
    tppinn("heat.toml", "--output", "out", settings=[f"training.optimizers={optimizers}"])
    assert summary("out")["stages"][0]["stops"] == ["steps", "steps", "loss_threshold"]


def test_a_missed_tolerance_is_status_3_and_no_tolerance_is_not():
    settings = ["training.optimizers=[{name='adam', steps=3}]", "training.stages=2"]
    tppinn("heat.toml", "--output", "free", settings=settings)
    assert [stage["steps"] for stage in summary("free")["stages"]] == [3, 3]
    tppinn(
        "heat.toml", "--output", "out", status=3, settings=[*settings, "training.tolerance=1e-3"]
    )
    assert summary("out")["status"] == "inaccurate"


def test_a_loss_that_is_not_finite_is_never_a_result():
    optimizers = "training.optimizers=[{name='adam', steps=50, learning_rate=1e200}]"
    settings = [optimizers, "checkpoint.every=0"]
    failure = tppinn("heat.toml", "--output", "out", status=1, ranks=2, settings=settings)
    assert failure.stderr.count("the loss is not finite") == 1
    assert summary("out")["status"] == "failed"
    assert not Path("out/solution.h5").exists() and not Path("out/stages").exists()
    assert "nan" not in Path("out/history.csv").read_text()
    assert np.isfinite(arrays("out/checkpoint.h5")["trained"]).all()


def test_a_sweep_never_shares_a_folder():
    quick = "training.optimizers=[{name='adam', steps=0}]"
    for value in ("0.2", "'1/5'", "'1*5'"):
        tppinn("heat.toml", settings=[quick, f"constants.k={value}"])
    assert len(list(Path("runs").iterdir())) == 3
    assert Path("runs/heat-k=0.2").is_dir()
