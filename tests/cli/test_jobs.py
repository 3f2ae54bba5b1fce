"""The Slurm scripts, run as Slurm runs them, with a stand-in for scontrol."""

import csv
import json
import os
import signal
import subprocess
import sys
from math import exp, pi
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


@pytest.mark.parametrize(
    ("script", "options", "tasks", "cpus"),
    [("cpus.sbatch", [], "2", "2"), ("scaling.sbatch", ["--repeats", "1"], "3", "1")],
)
def test_slurms_cpus_may_be_hardware_threads(sbatch, monkeypatch, script, options, tasks, cpus):
    Path("perf").symlink_to(ROOT / "perf")
    Path("hosts").write_text(f"localhost slots={tasks}\n")
    for policy in ("rmaps_default_mapping_policy", "hwloc_default_binding_policy"):
        monkeypatch.delenv(f"PRTE_MCA_{policy}", raising=False)
    monkeypatch.delenv("OMPI_MCA_rmaps_base_oversubscribe", raising=False)
    monkeypatch.setenv("PRTE_MCA_prte_default_hostfile", "hosts")
    monkeypatch.setenv("HWLOC_SYNTHETIC", "package:1 core:2 pu:2")
    job = sbatch(script, "heat.toml", *options, SLURM_NTASKS=tasks, SLURM_CPUS_PER_TASK=cpus)
    assert job.wait(timeout=300) == 0


def test_no_cell_of_the_csv_table_is_a_formula():
    values = {"=1+1": -0.5, "+a": "-pi/2", "@b": " =c", "-c": -1e-20}
    for name, value in values.items():
        Path(name).mkdir()
        Path(name, "summary.json").write_text(json.dumps({"constants": {"k": value}}))
    table = [sys.executable, ROOT / "jobs/table.py", "--csv", "--", *values]
    rows = csv.reader(subprocess.check_output(table, text=True).splitlines())
    assert [row[:2] for row in rows][1:] == [
        ["'=1+1", "-0.5"],
        ["'+a", "'-pi/2"],
        ["'@b", "' =c"],
        ["'-c", "-1e-20"],
    ]


def test_an_array_gives_a_table_with_a_row_for_each_value(sbatch):
    for task in ("0", "1"):
        job = sbatch("sweep.sbatch", "heat.toml", "k", "0.1", "0.2", SLURM_ARRAY_TASK_ID=task)
        assert job.wait(timeout=60) == 0
    table = [sys.executable, ROOT / "jobs/table.py", *sorted(Path("runs").iterdir())]
    rows = [line.split()[1:3] for line in subprocess.check_output(table, text=True).splitlines()]
    assert rows == [["k", "status"], ["0.1", "done"], ["0.2", "done"]]


@pytest.mark.parametrize("tasks", [[None], range(4)], ids=["one machine", "array"])
def test_two_constants_give_a_table_and_a_diagram_of_the_observables(sbatch, tasks):
    config = Path("heat.toml").read_text().replace("k = 0.1", "k = 0.1\na = 1")
    config = config.replace("sin(pi*x)", "a*sin(pi*x)") + '[observables]\nheat = "u"\n'
    Path("heat.toml").write_text(config)
    for task in tasks:
        array = {} if task is None else {"SLURM_ARRAY_TASK_ID": str(task)}
        job = sbatch(
            "sweep.sbatch", "heat.toml", "k", "0.1", "0.2", "--by", "a", "2", "pi", **array
        )
        assert job.wait(timeout=60) == 0
    runs = sorted(Path("runs").iterdir())
    printed = subprocess.check_output([sys.executable, ROOT / "jobs/table.py", "--csv", *runs])
    heats = [float(row["heat"]) for row in csv.DictReader(printed.decode().splitlines())]
    exact = [2 * a / pi * exp(-k * pi**2) for a in (2, pi) for k in (0.1, 0.2)]
    assert heats == pytest.approx(exact, rel=2e-3)
    subprocess.check_call(["tppinn-plot", *runs, "--output", "drawn"])
    assert {path.stem for path in Path("drawn").iterdir()} == {"comparison", "diagram"}


@pytest.mark.parametrize("words", [["k"], ["k", "1", "--by", "a"], ["kk", "1", "2"]])
def test_a_faulty_sweep_runs_nothing(sbatch, words):
    assert sbatch("sweep.sbatch", "heat.toml", *words).wait(timeout=60) == 2
    assert not Path("runs").exists()


def test_a_scaling_job_writes_both_studies(sbatch):
    Path("perf").symlink_to(ROOT / "perf")
    assert sbatch("scaling.sbatch", "heat.toml", "--repeats", "1").wait(timeout=120) == 0
    written = {path.name for path in Path("runs/scaling-7").iterdir()}
    assert written == {
        f"heat-{kind}.{end}" for kind in ("strong", "weak") for end in ("csv", "png")
    }
