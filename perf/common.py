"""Running tppinn-mpi, and printing what was measured. Start these scripts with `./dev exec`."""

import json
import os
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PERF = Path(__file__).resolve().parent
CONFIGS = PERF.parent / "configs"

Record = dict[str, Any]


@dataclass(frozen=True)
class Machine:
    """Where a comparison runs."""

    cores: list[int]
    device: str
    python: Path  # that has the peers
    scratch: Path

    @property
    def ranks(self) -> int:
        return len(self.cores) if self.device == "cpu" else 1

    def start_peer(
        self, script: str, *arguments: object, cores: Sequence[int] = (), preload: str = ""
    ) -> "subprocess.Popen[str]":
        cores = cores or self.cores
        settings = {"OMP_NUM_THREADS": str(len(cores)), "DDE_BACKEND": "pytorch"}
        if self.device == "cpu":
            settings |= {"CUDA_VISIBLE_DEVICES": "", "LD_PRELOAD": preload}
        pinned = ["taskset", "--cpu-list", ",".join(map(str, cores)), str(self.python)]
        return subprocess.Popen(
            [*pinned, str(PERF / "peers" / f"{script}.py"), *map(str, arguments)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | settings,
        )


def records_of(peer: "subprocess.Popen[str]") -> list[Record]:
    """The lines of JSON that a peer prints before it ends."""
    lines = peer.communicate()[0].splitlines()
    if peer.returncode != 0:
        raise SystemExit(f"failed: {peer.args!r}")
    return [json.loads(line) for line in lines if line.startswith("{")]


def seconds_of(words: Sequence[object]) -> float:
    """A whole command's time. It may end above its tolerance, or at its deadline."""
    start = time.perf_counter()
    finished = subprocess.run(
        list(map(str, words)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=False
    )
    if finished.returncode not in (0, 3, 75):
        raise SystemExit(finished.stderr.decode())
    return time.perf_counter() - start


def command(ranks: int, *arguments: object, settings: Sequence[str] = ()) -> list[str]:
    overrides = [word for setting in settings for word in ("--set", setting)]
    return ["mpirun", "-n", str(ranks), "tppinn-mpi", *map(str, arguments), *overrides]


def bench(ranks: int, config: Path, *options: object, settings: Sequence[str] = ()) -> Record:
    """The timing of the config's first optimiser."""
    words = command(ranks, "bench", config, "--json", *options, settings=settings)
    timings: list[Record] = json.loads(subprocess.check_output(words))
    return timings[0]


def best_bench(
    repeats: int, ranks: int, config: Path, *options: object, settings: Sequence[str] = ()
) -> Record:
    """The quickest of several: on a shared machine, disturbances only ever add time."""
    timings = [bench(ranks, config, *options, settings=settings) for _ in range(repeats)]
    return min(timings, key=lambda timing: timing["step_seconds"])


def train(ranks: int, config: Path, folder: Path, settings: Sequence[str] = ()) -> Record:
    """Runs or resumes a config, unless it has finished, and returns its summary."""
    if (path := folder / "summary.json").exists():
        kept: Record = json.loads(path.read_text())
        if kept["status"] in ("done", "inaccurate"):
            return kept
    words = command(ranks, config, "--output", folder, settings=settings)
    finished = subprocess.run(words, capture_output=True, text=True, check=False)
    if finished.returncode not in (0, 3):
        raise SystemExit(finished.stderr)
    summary: Record = json.loads((folder / "summary.json").read_text())
    return summary


def print_header(*names: str) -> None:
    """Starts a Markdown table."""
    print()
    print_row(*names)
    print("|" + "---|" * len(names), flush=True)


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
