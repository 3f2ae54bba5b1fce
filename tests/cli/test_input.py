"""Bad input: status 2, one message, and nothing written."""

import json
from pathlib import Path

import h5py
import pytest
from conftest import CONFIGS, HEAT, tppinn

BY_LM = "[[training.optimizers]]\nname = 'lm'\n"
MISTAKES = {
    "misspelt key": (("[initial]", "[inital]"), "bad.toml:9: inital: unknown key; did you mean"),
    "broken expression": (("k*u_xx", "k*(u_xx"), "u_t = k*(u_xx\n                 ^"),
    "unknown name": (("k*u_xx", "kappa*u_xx"), "bad.toml:8: pde.equations: unknown name 'kappa'"),
    "no initial data": (('u = "sin(pi*x)"', ""), "'u' is missing"),
    "no boundary condition": (('upper = ["u = 0"]', ""), "a boundary condition is missing"),
    "dropped delta": (("k*u_xx", "diff(step(x - 0.5)*u_x, x)"), "jumps at x = 0.5; smooth it"),
    "huge Gram matrix": (
        ("[initial]", "[network]\nhidden = [900, 900, 900]\n" + BY_LM + "[initial]"),
        "Gram",
    ),
    "no reference file": (('"exact"', '"file"\npath = "gone.h5"'), "gone.h5: there is no such"),
    "spectral with ends": (('"exact"', '"spectral"'), "x is not periodic"),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_is_reported_once_on_three_ranks(name):
    edit, message = MISTAKES[name]
    Path("bad.toml").write_text(HEAT.replace(*edit))
    printed = tppinn("bad.toml", status=2, ranks=3)
    assert printed.stderr.count("tppinn-mpi: ") == 1
    assert message in printed.stderr
    assert printed.stdout == ""
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["gone.toml"], "cannot read gone.toml"),
        (["heat.toml", "--max-time", "soon"], "--max-time must be"),
        (["heat.toml", "--set", "seed"], "expected dotted.key=value"),
        (["heat.toml", "--ouput", "x"], "--ouput"),
        (["heat.toml", "--output", "heat.toml/run"], "cannot write to the folder"),
    ],
)
def test_a_wrong_command_line_is_refused(arguments, message):
    assert message in tppinn(*arguments, status=2).stderr
    assert not Path("runs").exists()


def test_a_reference_file_of_another_shape_is_refused():
    with h5py.File("data.h5", "w") as file:
        file.update(x=[0, 0.5, 1], t=[0, 1], u=[[0, 0], [1, 1]])
    printed = tppinn("heat.toml", status=2, settings=["reference={kind='file', path='data.h5'}"])
    assert "the coordinates [t, x] call for [2, 3]" in printed.stderr


def test_check_prints_a_config_and_warns_of_too_little_work():
    config = CONFIGS / "droplet/collision-slow.toml"
    Path("checked.toml").write_text(tppinn("check", config, "--ranks", "64").stdout)
    assert "too little work for 64 ranks" in Path("checked.toml").read_text()
    assert "too little work" not in tppinn("check", "checked.toml").stdout
    large = tppinn("check", CONFIGS / "droplet/sixteen-gpus.toml", "--ranks", "16").stdout
    assert "100000000 interior" in large and "too little work" not in large
    assert not Path("runs").exists()


def test_bench_splits_a_step_and_counts_the_same_loss_on_any_ranks():
    one, two = (
        json.loads(tppinn("bench", "heat.toml", "--json", "--steps", 2, ranks=ranks).stdout)[0]
        for ranks in (1, 2)
    )
    assert two["first_loss"] == pytest.approx(one["first_loss"], rel=1e-12)
    parts = [two[f"{part}_seconds"] for part in ("compute", "reduce", "solve")]
    assert min(parts) > 0 and sum(parts) == pytest.approx(two["step_seconds"])
