"""Long runs' promises, measured: kills lose nothing, and cost and memory do not grow."""

import argparse
import csv
import os
import random
import signal
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from common import CONFIGS, bench, command, print_header, print_row, train

CONFIG = CONFIGS / "classic/nls.toml"
SMALL = ["network.hidden=[8, 8]", "reference.kind=none", "training.tolerance=auto"]
KILLS = 50


def history(folder: Path) -> list[dict[str, str]]:
    """Its whole rows."""
    path = folder / "history.csv"
    return list(csv.DictReader(path.read_text().split("\n")[:-1])) if path.exists() else []


def kill_job(launcher: subprocess.Popen[str]) -> None:
    """Kills the ranks and their launcher at once, as a failing node would."""
    children = Path(f"/proc/{launcher.pid}/task/{launcher.pid}/children").read_text().split()
    for process in [*map(int, children), launcher.pid]:
        os.kill(process, signal.SIGKILL)


def kills(scratch: Path) -> None:
    """With a checkpoint at every step, much of the run is writing, so kills land there too."""
    optimizers = "{name='adam', steps=40}, {name='lbfgs', steps=30}, {name='lm', steps=20}"
    settings = [*SMALL, "training.stages=60", f"training.optimizers=[{optimizers}]"]
    whole, killed = scratch / "whole", scratch / "killed"
    train(2, CONFIG, whole, settings)

    settings.append("checkpoint.every=0")
    chance = random.Random(0)
    during_writes = damaged = most_lost = 0
    for _ in range(KILLS):
        before = history(killed)[-1:]
        words = command(2, CONFIG, "--output", killed, settings=settings)
        job = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        assert job.stdout is not None
        printed = job.stdout.readline()
        time.sleep(chance.uniform(0, 0.08))
        kill_job(job)
        printed += job.communicate()[0]
        damaged += "damaged" in printed
        for draft in killed.rglob("*.partial"):
            during_writes += 1
            draft.unlink()
        if "resuming" in printed and before:
            step, _, _, stage = printed.split("resuming")[1].split("step ")[1].split()[:4]
            if stage == before[0]["stage"]:
                most_lost = max(most_lost, int(before[0]["step"]) - int(step))

    unfinished = len(list(killed.glob("stages/*.h5"))) < 60
    train(2, CONFIG, killed, settings)
    runs = (whole, killed)
    solutions = {(folder / "solution.h5").read_bytes() for folder in runs}
    rows = [[{**row, "seconds": ""} for row in history(folder)] for folder in runs]
    print_header("kills", "during a write", "damaged", "most logged steps lost", "same bits")
    print_row(KILLS, during_writes, damaged, most_lost, len(solutions) == 1 and rows[0] == rows[1])
    if not unfinished:
        raise SystemExit("the run ended before the last kill")


def stages(scratch: Path) -> None:
    """A stage of two steps is mostly its handoff, its file and its checkpoint."""
    print_header("stages done", "ms a stage", "checkpoint bytes")
    for count in (100, 1000):
        folder = scratch / f"stages-{count}"
        optimizers = "training.optimizers=[{name='lm', steps=2}]"
        train(2, CONFIG, folder, [*SMALL, f"training.stages={count}", optimizers])
        ends = list({row["stage"]: float(row["seconds"]) for row in history(folder)}.values())
        mean = statistics.mean(b - a for a, b in zip(ends[-51:-1], ends[-50:], strict=True))
        print_row(count, f"{1e3 * mean:.1f}", (folder / "checkpoint.h5").stat().st_size)


def points(_: Path) -> None:
    print_header("interior points", "MB a rank", "s a step")
    for count in (10**5, 10**8):
        settings = [
            *SMALL,
            f"training.points.interior={count}",
            "training.optimizers={name='adam'}",
        ]
        timing = bench(2, CONFIG, "--steps", 1, settings=settings)
        print_row(
            f"{count:.0e}", f"{timing['peak_megabytes']:.1f}", f"{timing['step_seconds']:.3g}"
        )


def main() -> None:
    studies = {"kills": kills, "stages": stages, "points": points}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    with tempfile.TemporaryDirectory() as scratch:
        studies[parser.parse_args().study](Path(scratch))


if __name__ == "__main__":
    main()
