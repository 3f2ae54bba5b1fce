"""The engine's own choices, and whether its estimate of the error can be trusted."""

import signal
import subprocess
from pathlib import Path

import pytest
from conftest import (
    CONFIGS,
    assert_same_run,
    contents,
    stop_after,
    summary,
    tppinn,
    wait_for,
    words,
)

RUN = ("heat.toml", "--output", "out")
# Fisher's front runs into an unstable state, so an error ahead of it grows 20,000 times.
FRONT = [
    "domain={x=[-10, 40], t=[0, 12]}",
    "pde.equations='u_t = u_xx + u*(1 - u)'",
    "functions={'front(x, t)'='(1 + exp(x/sqrt(6) - 5*t/6))^-2'}",
    "initial.u='front(x, t)'",
    "reference.u='front(x, t)'",
    "boundary.x={lower='u = front(x, t)', upper='u = front(x, t)'}",
    "training.tolerance=1e-5",
]
LONG_FRONT = [*FRONT, "domain={x=[-10, 50], t=[0, 18]}"]
BREATHER = [
    "domain={x=[-20, 20], t=[0, 12]}",
    "pde.equations='u_tt - u_xx + sin(u) = 0'",
    "reference.u='4*atan(4/3*sin(0.6*t)*sech(0.8*x))'",
    "initial={u=0, u_t='3.2*sech(0.8*x)'}",
]


def assert_trustworthy(result):
    error = result["error"]
    assert result["status"] == "done"
    measured = max(error["fields"].values())
    assert measured / 1.4 < error["estimate"] < min(3 * measured, result["tolerance"])


@pytest.mark.parametrize(
    "settings", [FRONT, LONG_FRONT, BREATHER], ids=["front", "long front", "breather"]
)
def test_the_estimate_follows_errors_that_grow(settings):
    tppinn(*RUN, settings=settings)
    assert_trustworthy(summary("out"))


@pytest.mark.parametrize("name", ["soliton/kdv5-one", "droplet/moving"])
def test_the_estimate_is_near_the_true_error(name):
    tppinn(CONFIGS / f"{name}.toml", "--output", "out", ranks=2)
    assert_trustworthy(summary("out"))


def test_an_ill_posed_problem_gets_one_plain_network():
    config = CONFIGS / "soliton/boussinesq-one.toml"
    tppinn(config, "--output", "out", settings=["training.tolerance=1e-3"])
    assert summary("out")["error"]["l2"] < 1e-3
    assert [stage["degree"] for stage in summary("out")["stages"]] == [[0, 0, 0]]


def test_patches_gather_at_a_shock():
    tppinn(
        CONFIGS / "classic/burgers.toml", "--output", "out", settings=["training.tolerance=1e-5"]
    )
    stages = summary("out")["stages"]
    assert summary("out")["error"]["estimate"] < 1e-5 / 1.4
    assert stages[0]["patches"] < 40 > stages[-1]["patches"] > 8


def test_a_jump_at_the_start_does_not_lower_the_later_stages_aim():
    config = CONFIGS / "droplet/collision-slow.toml"
    tppinn(config, "--output", "out", ranks=2, settings=["training.tolerance=1e-5"])
    assert summary("out")["error"]["l2"] < 1e-5


def test_stages_that_the_user_sets_are_kept_and_cut_inside():
    tppinn(*RUN, settings=[*BREATHER, "training.stages=2"])
    assert [stage["edges"] for stage in summary("out")["stages"]] == [[0, 6], [6, 12]]
    assert summary("out")["error"]["l2"] < 1e-3


def test_a_second_pass_survives_a_kill(start):
    assert "starting again" in tppinn("heat.toml", "--output", "whole", settings=LONG_FRONT).stdout
    assert stop_after(start, 20, LONG_FRONT) in (0, 75)
    process = start(*RUN, settings=LONG_FRONT)
    wait_for(lambda: Path("out/abandoned").exists())
    process.send_signal(signal.SIGKILL)
    process.wait()
    tppinn(*RUN, settings=LONG_FRONT)
    assert_same_run("whole", "out")


def test_a_second_pass_leaves_the_users_files_where_they_are():
    own = {Path("out/stages/notes.txt"): b"notes", Path("out/abandoned/pass-1/0001.h5"): b"mine"}
    for path, data in own.items():
        path.parent.mkdir(parents=True)
        path.write_bytes(data)
    assert "starting again" in tppinn(*RUN, settings=LONG_FRONT).stdout
    assert contents("out").items() > own.items()


def test_the_root_decides_for_all_ranks():
    tppinn("heat.toml", "--output", "alike", ranks=2, settings=FRONT)
    # Another tolerance stands in for other rounding: either would move this rank's cuts.
    other = words(*RUN, settings=[*FRONT, "training.tolerance=1.1e-5"])
    command = [*words(*RUN, ranks=1, settings=FRONT), ":", "-n", "1", *other]
    subprocess.run(command, check=True, timeout=120)
    assert_same_run("alike", "out")


def test_a_longer_horizon_keeps_the_stages_even_if_errors_grow():
    settings = [*FRONT, "reference.kind=none"]
    tppinn(*RUN, settings=[*settings, "domain.t=[0, 3]"])
    before = contents("out/stages")
    advice = tppinn(*RUN, status=3, settings=[*settings, "domain.t=[0, 25]"]).stderr
    assert "magnify small errors" in advice
    assert contents("out/stages").items() > before.items()


def test_effort_stops_at_rounding():
    settings = ["training.tolerance=1e-17", "reference.kind=none", "domain.t=[0, 0.1]"]
    assert "is in reach" in tppinn(*RUN, "--max-time", "60s", status=3, settings=settings).stderr
