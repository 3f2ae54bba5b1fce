"""The Slurm scripts, run as Slurm runs them, with a stand-in for scontrol."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT, rows_in, summary, wait_for

ENDLESS = ["--set", "training.optimizers=[{name='adam', steps=1e9}]"]


@pytest.fixture
def sbatch():
    Path("bin").mkdir()
    Path("bin/scontrol").write_text('#!/bin/sh\necho "$@" >> requeued\n')
    Path("bin/scontrol").chmod(0o755)

    def submit(script, *arguments, **variables):
        environment = {**os.environ, "SLURM_JOB_ID": "7", "SLURM_NTASKS": "2", **variables}
        environment["PATH"] = f"{Path('bin').resolve()}:{environment['PATH']}"
        return subprocess.Popen(["bash", ROOT / "jobs" / script, *arguments], env=environment)

    return submit


def warn(job, folder, rows):
    wait_for(lambda: rows_in(folder) > rows)
    job.send_signal(signal.SIGUSR1)
    return job.wait(timeout=60)


def test_the_warning_signal_checkpoints_and_requeues(sbatch):
    arguments = ("requeue.sbatch", "heat.toml", "out", "--fresh", *ENDLESS)
    assert warn(sbatch(*arguments), "out", 0) == 0
    first = summary("out")["step"]
    assert warn(sbatch(*arguments, SLURM_RESTART_COUNT="1"), "out", rows_in("out")) == 0
    assert summary("out")["step"] > first > 0
    assert Path("requeued").read_text() == "requeue 7\n" * 2
    assert not Path("out.old-1").exists()


def test_a_job_that_gets_no_further_is_not_requeued(sbatch):
    assert sbatch("requeue.sbatch", "heat.toml", "out", "--max-time", "0").wait(timeout=60) == 1
    assert not Path("requeued").exists()


def test_a_finished_or_refused_job_is_not_requeued(sbatch):
    assert sbatch("requeue.sbatch", "heat.toml", "out").wait(timeout=60) == 0
    assert sbatch("requeue.sbatch", "gone.toml", "out").wait(timeout=60) == 2
    assert not Path("requeued").exists()


def test_a_plain_job_passes_the_signal_on(sbatch):
    job = sbatch("cpus.sbatch", "heat.toml", *ENDLESS, SLURM_NTASKS="1", SLURM_CPUS_PER_TASK="1")
    assert warn(job, "runs/heat", 0) == 75


def test_an_array_gives_a_table_with_a_row_for_each_value(sbatch):
    for task in ("0", "1"):
        job = sbatch("sweep.sbatch", "heat.toml", "k", "0.1", "0.2", SLURM_ARRAY_TASK_ID=task)
        assert job.wait(timeout=60) == 0
    table = [sys.executable, ROOT / "jobs/table.py", *sorted(Path("runs").iterdir())]
    rows = [line.split()[1:3] for line in subprocess.check_output(table, text=True).splitlines()]
    assert rows == [["k", "status"], ["0.1", "done"], ["0.2", "done"]]


def test_a_scaling_job_writes_both_studies(sbatch):
    Path("perf").symlink_to(ROOT / "perf")
    assert sbatch("scaling.sbatch", "heat.toml", "--repeats", "1").wait(timeout=120) == 0
    written = {path.name for path in Path("runs/scaling-7").iterdir()}
    assert written == {
        f"heat-{kind}.{end}" for kind in ("strong", "weak") for end in ("csv", "png")
    }
