"""Large networks: SOAP, plane waves, and the choices that the engine makes for them."""

from pathlib import Path

import numpy as np
import pytest
from conftest import CONFIGS, arrays, assert_same_run, stop_after, summary, tppinn

SOAP = ["network.hidden=[16, 16, 16]", "training.stages=1", "checkpoint.every=0s"]


def with_optimizer(name, steps):
    return [*SOAP, f"training.optimizers=[{{name='{name}', steps={steps}}}]"]


def test_soap_gets_far_lower_than_adam_in_as_many_steps():
    for name in ("adam", "soap"):
        tppinn(
            "heat.toml",
            "--output",
            name,
            settings=[*with_optimizer(name, 1000), "checkpoint.every=1h"],
        )
    assert summary("soap")["stages"][0]["loss"] < summary("adam")["stages"][0]["loss"] / 10


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_soap_restarts_bit_for_bit_with_its_layers_shared_out(start, precision):
    settings = [*with_optimizer("soap", 120), f"training.precision={precision}"]
    tppinn("heat.toml", "--output", "whole", ranks=2, settings=settings)
    assert stop_after(start, 3, settings, ranks=2) == 75
    tppinn("heat.toml", "--output", "out", ranks=2, settings=settings)
    assert_same_run("whole", "out")


def test_soap_resumes_on_more_ranks_than_it_has_layers(start):
    settings = with_optimizer("soap", 120)
    tppinn("heat.toml", "--output", "whole", settings=settings)
    assert stop_after(start, 6, settings) == 75
    tppinn("heat.toml", "--output", "out", ranks=5, settings=settings)
    assert summary("out")["error"]["l2"] == pytest.approx(summary("whole")["error"]["l2"], rel=0.2)


def test_a_large_network_trains_itself():
    tppinn(
        "heat.toml",
        "--output",
        "out",
        settings=["network.hidden=[60, 60, 60]", "training.tolerance=1e-2"],
    )
    assert ",soap," in Path("out/history.csv").read_text()
    assert summary("out")["error"]["fields"]["u"] < 1e-2


def test_a_networks_waves_solve_the_linear_equation():
    settings = ["network={hidden=[8], waves=6}", "training.optimizers=[{name='adam', steps=1}]"]
    settings += ["training.stages=1", "reference.kind=none"]
    tppinn(CONFIGS / "droplet/collision-fast.toml", "--output", "out", settings=settings)
    k, _, minus_omega = arrays("out/stages/0001.h5")["network/waves"].T
    assert k == pytest.approx(2 * np.pi / 60 * np.repeat([1, 2, 3], 2))
    assert minus_omega == pytest.approx(np.tile([1, -1], 3) * k**2 / 2, rel=1e-6)
