"""Running tppinn-mpi, and printing what was measured. Start these scripts with `./dev exec`."""

import json
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

PERF = Path(__file__).resolve().parent
CONFIGS = PERF.parent / "configs"

Record = dict[str, Any]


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
    print_row(*names)
    print("|" + "---|" * len(names), flush=True)


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
