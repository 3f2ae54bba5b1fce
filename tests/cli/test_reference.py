"""The spectral solver and reference files, from the command line."""

import os
from pathlib import Path

import numpy as np
import pytest
from conftest import CONFIGS, arrays, summary, tppinn

DATA = Path(os.environ.get("TPPINN_DATA", "no such folder"))
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="set TPPINN_DATA to outside solutions")

# Norm and energy at the start.
DROPLETS = {
    "oscillation": (3.186570, -0.545922),
    "splitting": (1.885552, 0.635208),
    "collision-fast": (0.532368, 1.023525),
    "collision-slow": (0.607686, -0.038529),
    "collision-phase": (1.908953, -0.254864),
    "breather": (17.848429, -29.333600),
}


@needs_data
@pytest.mark.parametrize("name", DROPLETS)
def test_droplets_agree_with_an_independent_solver(name):
    settings = ["output.points={x=256, t=51}"]
    tppinn("reference", CONFIGS / f"droplet/{name}.toml", "--output", "out", settings=settings)
    ours, theirs = arrays("out/solution.h5"), arrays(DATA / f"droplet-{name}.h5")
    assert np.linalg.norm(ours["psi"] - theirs["psi"]) < 1e-5 * np.linalg.norm(theirs["psi"])
    first = [ours[f"invariants/{invariant}"][0] for invariant in ("norm", "energy")]
    assert first == pytest.approx(DROPLETS[name], rel=1e-6, abs=1e-6)
    assert summary("out")["invariants"]["norm"]["drift"] < 1e-5


@needs_data
def test_burgers_agrees_with_raissis_solution():
    settings = ["boundary.x={periodic=true, lower=[], upper=[]}", "reference.tolerance=1e-10"]
    settings.append("output.points={x=255, t=100}")
    tppinn("reference", CONFIGS / "classic/burgers.toml", "--output", "out", settings=settings)
    ours, theirs = arrays("out/solution.h5")["u"], arrays(DATA / "raissi-burgers.h5")["u"][:, :-1]
    assert np.linalg.norm(ours - theirs) < 1e-9 * np.linalg.norm(theirs)


def test_the_solver_alone_keeps_its_tolerance_beside_an_exact_reference():
    config = CONFIGS / "droplet/moving.toml"
    tppinn("reference", config, "--output", "out", settings=["reference.tolerance=1e-9"])
    assert summary("out")["reference"]["error"] < 1e-9


def test_a_blow_up_gives_a_reason_and_no_numbers():
    settings = ["pde.equations='u_t = u_xx + u^2'", "initial.u=2"]
    printed = tppinn(
        "reference", CONFIGS / "classic/kdv.toml", status=2, ranks=2, settings=settings
    )
    assert "blows up near t = 0.5" in printed.stderr
    assert not Path("runs").exists()


def test_a_stopped_solve_resumes_to_the_same_bits():
    config = CONFIGS / "classic/nls.toml"
    tppinn("reference", config, "--output", "whole")
    tppinn("reference", config, "--output", "parts", "--max-time", "0", status=75, ranks=2)
    assert not Path("parts/solution.h5").exists()
    tppinn("reference", config, "--output", "parts")
    assert Path("whole/solution.h5").read_bytes() == Path("parts/solution.h5").read_bytes()


@pytest.mark.parametrize("kind", ["spectral", "file"])
def test_boundary_values_come_from_the_reference(kind):
    config = CONFIGS / "classic/kdv.toml"
    settings = ["domain.t=[0, 0.1]"]
    if kind == "file":
        tppinn("reference", config, "--output", "data", settings=settings)
        settings += ["reference={kind='file', path='data/solution.h5'}", "output.points.x=77"]
    settings += ["boundary.x.from_reference=['u', 'u_x']", "training.periodicity=soft"]
    tppinn(config, "--output", "out", ranks=2, settings=settings)
    assert summary("out")["reference"]["kind"] == kind
    assert summary("out")["error"]["l2"] < 1e-3


def test_observables_are_integrated_between_walls():
    tppinn("heat.toml", "--output", "out", settings=["observables.heat='x*u'"])
    solution = arrays("out/solution.h5")
    expected = np.exp(-0.1 * np.pi**2 * solution["t"]) / np.pi
    assert np.allclose(solution["observables/heat"], expected, rtol=1e-3)


def test_a_singular_mode_is_a_reason_and_no_fault():
    Path("open.toml").write_text("""
        domain = { x = [0, "2*pi"], t = [0, 1] }
        pde = { fields = { u = "real" }, equations = ["u_t + u_xxt/4 = u_x"] }
        initial.u = "sin(x)"
        boundary.x.periodic = true
    """)
    assert "Fourier mode open" in tppinn("reference", "open.toml", ranks=2, status=2).stderr
