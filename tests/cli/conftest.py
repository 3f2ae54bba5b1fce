"""The program as users call it: through mpirun, on configs in a scratch folder."""

import csv
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
CONFIGS = ROOT / "configs"
DEVICE = os.environ.get("TPPINN_TEST_DEVICE", "cpu")

HEAT = """\
[constants]
k = 0.1
[domain]
x = [0, 1]
t = [0, 1]
[pde]
fields = { u = "real" }
equations = ["u_t = k*u_xx"]
[initial]
u = "sin(pi*x)"
[boundary.x]
lower = ["u = 0"]
upper = ["u = 0"]
[reference]
kind = "exact"
u = "exp(-k*pi^2*t)*sin(pi*x)"
"""


def stop_after(start, rows, settings, how=signal.SIGUSR1, ranks=None, config="heat.toml"):
    """Starts or resumes a run in `out`, and signals it once its history is that long."""
    process = start(config, "--output", "out", ranks=ranks, settings=settings)
    wait_for(lambda: rows_in("out") >= rows or process.poll() is not None)
    process.send_signal(how)
    return process.wait()


def table(text):
    """The columns of a CSV text, by name."""
    names, *rows = csv.reader(text.splitlines())
    return dict(zip(names, np.array(rows, float).T, strict=True))


def words(*arguments, ranks=None, settings=()):
    launcher = ["mpirun", "-n", str(ranks)] if ranks else []
    overrides = [word for setting in settings for word in ("--set", setting)]
    device = [] if "--device" in arguments else ["--device", DEVICE]
    return [*launcher, "tppinn-mpi", *map(str, arguments), *overrides, *device, "--threads", "1"]


def tppinn(*arguments, status=0, ranks=None, settings=(), **options):
    command = words(*arguments, ranks=ranks, settings=settings)
    finished = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert finished.returncode == status, finished.stdout + finished.stderr
    return finished


def summary(folder):
    return json.loads(Path(folder, "summary.json").read_text())


def arrays(path):
    found = {}
    with h5py.File(path) as file:
        file.visititems(
            lambda name, item: found.update({name: item[()]} if hasattr(item, "shape") else {})
        )
    return found


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def history_without_times(folder):
    rows = [line.split(",") for line in Path(folder, "history.csv").read_text().splitlines()]
    return [row[:2] + row[3:] for row in rows]


def assert_same_run(first, second):
    assert history_without_times(first) == history_without_times(second)
    assert Path(first, "solution.h5").read_bytes() == Path(second, "solution.h5").read_bytes()
    for stage in Path(first, "stages").glob("*.h5"):
        other = arrays(Path(second, "stages", stage.name))
        for name, values in arrays(stage).items():
            assert name == "config" or np.array_equal(values, other[name]), name


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def rows_in(folder):
    path = Path(folder, "history.csv")
    return path.read_text().count("\n") - 1 if path.exists() else 0


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SLURM_JOB_END_TIME", raising=False)
    Path("heat.toml").write_text(HEAT)


@pytest.fixture
def start():
    """Starts the program in the background, and ends it with the test."""
    started = []

    def launch(*arguments, **options):
        started.append(subprocess.Popen(words(*arguments, **options), stdout=subprocess.DEVNULL))
        return started[-1]

    yield launch
    for process in started:
        process.terminate()
        process.wait()
