"""Which evidence decides between `done` and `inaccurate`."""

import re
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import summary, tppinn

RUN = ("heat.toml", "--output", "out")
WAVE = [
    "boundary.x={periodic=true, lower=[], upper=[]}",
    "initial.u='sin(2*pi*x)'",
    "domain.t=[0, 0.2]",
    "reference.kind=spectral",
]
ANSWER = "divided/answer0"
HASTY = ["training.optimizers=[{name='lm', steps=1}]", "training.stages=1"]


def spoil_reference(by: float, admitted: float) -> None:
    """Makes the kept reference that much too large, with `admitted` as its estimate of that."""
    with h5py.File("out/reference.h5", "r+") as file:
        file[ANSWER][...] *= 1 + by
        file["outcome"][3] = admitted


def resolved_tolerance(*settings: str) -> float:
    printed = tppinn("check", "heat.toml", settings=[*WAVE, *settings]).stdout
    return float(re.search(r"\[reference\][^[]*tolerance = (.*)", printed)[1])


def test_the_references_tolerance_follows_the_trainings_unless_it_is_set() -> None:
    assert resolved_tolerance() == 1e-6
    assert resolved_tolerance("training.tolerance=1e-8") == pytest.approx(2e-10, abs=1e-20)
    assert resolved_tolerance("training.tolerance=1e-8", "reference.tolerance=1e-6") == 1e-6


def test_a_tight_run_gets_a_tighter_reference_and_its_config_repeats_it() -> None:
    settings = [*WAVE, "pde.equations='u_t = k*u_xx - u*u_x'", "training.tolerance=1e-8"]
    tppinn(*RUN, settings=[*settings, "output.points.t=3"])
    assert summary("out")["reference"]["error"] < 1e-9
    tppinn("out/config.toml", "--output", "again")
    assert Path("again/solution.h5").read_bytes() == Path("out/solution.h5").read_bytes()
    assert "resuming" in tppinn("out/config.toml", "--output", "out").stdout


def test_a_run_that_took_boundary_values_from_a_coarser_reference_resumes() -> None:
    settings = [*WAVE, "boundary.x.from_reference=['u']", "training.tolerance=1e-5"]
    tppinn(*RUN, settings=[*settings, "reference.tolerance=1e-6"])
    tppinn(*RUN, settings=[*settings, "domain.t=[0, 0.3]"])
    assert "was" in tppinn(*RUN, status=2, settings=[*settings, "reference.tolerance=1e-3"]).stderr


def test_a_right_run_is_done_beside_a_reference_that_admits_to_being_poor() -> None:
    tppinn(*RUN, settings=WAVE)
    spoil_reference(by=5e-3, admitted=4e-3)
    assert "too coarse to judge by" in tppinn(*RUN, settings=WAVE).stderr
    assert summary("out")["error"]["l2"] > summary("out")["tolerance"]

    spoil_reference(by=0.05, admitted=4e-3)
    assert "the measured error" in tppinn(*RUN, status=3, settings=WAVE).stderr


def test_a_wrong_run_is_not_done_because_a_poor_reference_agrees_with_it() -> None:
    settings = [*WAVE, *HASTY, "training.tolerance=1e-3"]
    tppinn(*RUN, status=3, settings=settings)
    with h5py.File("out/solution.h5") as run, h5py.File("out/reference.h5", "r+") as file:
        file[ANSWER][...] = np.reshape(run["u"], file[ANSWER].shape)
        file["outcome"][3] = 5e-3
    assert "the estimated error" in tppinn(*RUN, status=3, settings=settings).stderr


def test_boundary_values_bring_the_references_error_with_them() -> None:
    settings = [*WAVE, "boundary.x.from_reference=['u']"]
    tppinn(*RUN, settings=settings)
    spoil_reference(by=0, admitted=5e-3)
    assert "boundary values come from" in tppinn(*RUN, status=3, settings=settings).stderr


def test_errors_whose_growth_cannot_be_followed_do_not_count_as_zero() -> None:
    # Zero solves this, and so does a field that leaves zero at any time.
    settings = ["pde.equations='u_t = k*u_xx + u^0.5'", "initial.u=0", "reference.kind=none"]
    assert "growth of errors is unknown" in tppinn(*RUN, status=3, settings=settings).stderr
    assert summary("out")["error"]["estimate"] > 1
