"""Stops, kills, damaged files and changed configs."""

import os
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import h5py
import pytest
from conftest import assert_same_run, contents, rows_in, stop_after, summary, tppinn, wait_for

EVERY_OPTIMIZER = [
    "training.stages=3",
    "training.optimizers=[{name='adam', steps=100}, {name='lbfgs', steps=60},"
    " {name='lm', steps=12}]",
]
AUTOMATIC = [
    "training.tolerance=1e-8",
    "domain.t=[0, 40]",
    "constants.k=0.002",
    "initial.u=sin(9*pi*x)",
]
AUTOMATIC += ["pde.equations='u_t = k*u_xx + cos(t)*u'", "reference.kind=none"]
ENDLESS = ["training.optimizers=[{name='adam', steps=1e9}]"]
QUICK = ["training.stages=2", "training.optimizers=[{name='lm', steps=3}]"]
RUN = ("heat.toml", "--output", "out")


@pytest.mark.parametrize(
    ("settings", "ranks", "how"),
    [
        (EVERY_OPTIMIZER, 2, signal.SIGUSR1),
        (AUTOMATIC, None, signal.SIGTERM),
        ([*EVERY_OPTIMIZER, "checkpoint.every=0"], None, signal.SIGKILL),
    ],
)
def test_an_interrupted_run_equals_an_uninterrupted_one(start, settings, ranks, how):
    tppinn("heat.toml", "--output", "whole", ranks=ranks, settings=settings)
    total = rows_in("whole")
    statuses = [stop_after(start, total * n // 7, settings, how, ranks) for n in range(1, 6)]
    assert statuses.count(-how if how == signal.SIGKILL else 75) >= 3
    tppinn(*RUN, ranks=ranks, settings=settings)
    assert_same_run("whole", "out")


def test_a_run_resumes_on_another_number_of_ranks(start):
    assert stop_after(start, 35, EVERY_OPTIMIZER, signal.SIGINT) == 75
    assert summary("out")["status"] == "interrupted"
    with h5py.File("out/solution.h5") as file:
        assert file["t"][-1] <= summary("out")["stages"][-1]["edges"][1] < 1
    first = Path("out/stages/0001.h5").read_bytes()
    assert "resuming" in tppinn(*RUN, ranks=3, settings=EVERY_OPTIMIZER).stdout
    assert summary("out")["error"]["l2"] < 1e-2
    assert Path("out/stages/0001.h5").read_bytes() == first


def test_a_step_that_would_take_hours_is_abandoned():
    settings = [*ENDLESS, "training.points.interior=1e10"]
    tppinn(*RUN, "--max-time", "2s", status=75, ranks=2, settings=settings)
    assert summary("out")["step"] == 0


def test_slurms_deadline_stops_the_run():
    environment = {**os.environ, "SLURM_JOB_END_TIME": str(int(time.time()) + 4)}
    assert "Slurm" in tppinn(*RUN, status=75, settings=ENDLESS, env=environment).stderr


@pytest.mark.parametrize("damage", ["truncated", "flipped", "both gone"])
def test_a_damaged_checkpoint_is_passed_over(start, damage):
    settings = [*EVERY_OPTIMIZER, "checkpoint.every=0.02"]
    tppinn("heat.toml", "--output", "whole", settings=settings)
    assert stop_after(start, 35, settings) == 75
    path = Path("out/checkpoint.h5")
    data = bytearray(path.read_bytes())
    with h5py.File(path) as file:
        data[file["network/layer2"].id.get_chunk_info(0).byte_offset + 100] ^= 1
    path.write_bytes(data[: len(data) // 2] if damage == "truncated" else data)
    if damage == "both gone":
        Path("out/checkpoint.previous.h5").write_bytes(b"")
    assert "damaged" in tppinn(*RUN, settings=settings).stdout
    assert_same_run("whole", "out")


def test_a_failed_write_harms_nothing_written(start):
    tppinn("heat.toml", "--output", "whole", settings=EVERY_OPTIMIZER)
    assert stop_after(start, 35, EVERY_OPTIMIZER) == 75
    before = contents("out")

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (8000, 8000))

    failure = tppinn(*RUN, status=1, settings=EVERY_OPTIMIZER, preexec_fn=limit_file_size)
    assert "cannot write out/checkpoint.h5: File too large" in failure.stderr
    after = contents("out")
    assert [path.name for path in after if after[path] != before.get(path)] == ["summary.json"]
    tppinn(*RUN, settings=EVERY_OPTIMIZER)
    assert_same_run("whole", "out")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("constants.k=0.2", "constants.k was 0.1 and is now 0.2"),
        ("initial.u='sin(2*pi*x)'", "initial.u was"),
        ("domain.t=[0, 0.5]", "domain.t (end) was 1.0"),
        ("network.hidden=[5]", "hidden was"),
        ("training.stages=4", "training.stages was 2 and is now 4"),
    ],
)
def test_a_changed_run_is_refused_and_left_alone(change, message):
    tppinn(*RUN, settings=QUICK)
    before = contents("out")
    assert message in tppinn(*RUN, status=2, settings=[*QUICK, change]).stderr
    assert contents("out") == before

    tppinn(*RUN, "--fresh", settings=[*QUICK, change])
    assert Path("out.old-1/solution.h5").read_bytes() == before[Path("out/solution.h5")]


def test_changed_contents_of_an_input_file_are_refused():
    tppinn("heat.toml", "--output", "data", settings=QUICK)
    settings = [*QUICK, "reference={kind='file', path='data.h5'}", "boundary.x.from_reference='u'"]
    shutil.copy("data/solution.h5", "data.h5")
    tppinn(*RUN, settings=settings)
    with h5py.File("data.h5", "r+") as file:
        file["u"][3, 0] += 1
    assert "contents" in tppinn(*RUN, status=2, settings=settings).stderr


def test_later_stages_output_and_the_end_time_may_change():
    tppinn(*RUN, settings=QUICK)
    before = contents("out/stages")
    later = ["domain.t=[0, 2]", "training.stages=4", "training.stage=[{}, {}, {hidden=[7]}]"]
    tppinn(*RUN, settings=[*QUICK, *later, "output.points.t=5", "checkpoint.every=5m"])
    assert contents("out/stages").items() > before.items()
    stages = summary("out")["stages"]
    assert [stage["edges"][1] for stage in stages] == [0.5, 1, 1.5, 2]
    assert stages[2]["hidden"] == [7]


def test_files_that_are_not_a_runs_are_never_overwritten():
    Path("out").mkdir()
    shutil.copy("heat.toml", "out/config.toml")
    assert "config.toml is in the way" in tppinn(*RUN, status=2).stderr


def test_a_file_of_a_newer_format_is_refused():
    tppinn(*RUN, settings=QUICK)
    with h5py.File("out/checkpoint.h5", "r+") as file:
        file.attrs["format_version"] = 2
    assert "format version 2" in tppinn(*RUN, status=2, settings=QUICK).stderr


def test_a_checkpoint_whose_network_has_another_size_is_refused(start):
    assert stop_after(start, 2, ENDLESS, signal.SIGINT) == 75
    with h5py.File("out/checkpoint.h5", "r+") as file:
        file["trained"] = file.pop("trained")[:-1]
    assert "not of the shape" in tppinn(*RUN, status=1, settings=ENDLESS).stderr


def test_a_second_job_is_refused_and_a_killed_one_leaves_no_lock(start):
    first = start(*RUN, settings=ENDLESS)
    wait_for(lambda: rows_in("out") > 0)
    assert "in use by another job" in tppinn(*RUN, "--fresh", status=2, settings=ENDLESS).stderr
    first.kill()
    first.wait()
    tppinn(*RUN, "--max-time", "0", status=75, settings=ENDLESS)


def test_the_death_of_one_rank_ends_them_all(start):
    launcher = start(*RUN, ranks=2, settings=ENDLESS)
    wait_for(lambda: rows_in("out") > 0)
    ranks = subprocess.check_output(["pgrep", "-P", str(launcher.pid)], text=True).split()
    os.kill(int(ranks[-1]), signal.SIGKILL)
    assert launcher.wait(timeout=60) != 0
