"""One solve of the spectral solver beside the same on SciPy, and on one rank beside all."""

import os
import subprocess
from pathlib import Path

import h5py
from common import CONFIGS, PERF, Machine, Record, print_header, print_row, records_of

# Each with its points and steps, or with none to take those that the solver chooses.
CASES: dict[str, tuple[str, list[Path | str]]] = {
    "`collision-slow`": ("", [CONFIGS / "droplet/collision-slow.toml"]),
    "2D, in a box of 30": ("", [PERF / "collision-2d.toml", "constants.L=15"]),
    "2D, in a box of 48": ("", [PERF / "collision-2d.toml"]),
    "3D": ("128 40", [PERF / "collision-3d.toml"]),
}
REPEATS = 2


def solve(cores: list[int], resolution: str, words: list[Path | str], probe: Path) -> Record:
    config, *overrides = words
    launcher = ["taskset", "--cpu-list", ",".join(map(str, cores)), "mpirun", "-n", str(len(cores))]
    command = [*launcher, "tppinn-probe", "spectral", config, probe, *overrides]
    given = {"TPPINN_RESOLUTION": resolution} if resolution else {}
    subprocess.check_call(command, env=os.environ | given)
    with h5py.File(probe) as file:
        return {name: file[name][0] for name in file if name != "answer"}


def measure(machine: Machine) -> None:
    names = ("points", "steps", "ours, s", "SciPy, s", "times ours", "our search, s")
    print_header("problem", *names, "efficiency", "MB a rank, of one and of all")
    probe = machine.scratch / "spectral.h5"
    ranks = len(machine.cores)
    for label, (resolution, words) in CASES.items():
        runs: list[list[Record]] = [[], [], []]
        for _ in range(REPEATS):
            runs[0].append(solve(machine.cores[:1], resolution, words, probe))
            runs[1].append(solve(machine.cores, resolution, words, probe))
            runs[2] += records_of(machine.start_peer("scipy_spectral", probe, "--workers", ranks))
        alone, mine, other = (min(some, key=lambda run: run["seconds"]) for some in runs)
        if not other["difference"] < 1e-7:
            raise SystemExit(f"SciPy's answer differs by {other['difference']:.1e}")
        print_row(
            label,
            *(f"{mine[name]:.0f}" for name in ("points", "steps")),
            *(f"{run['seconds']:.2f}" for run in (mine, other)),
            f"{other['seconds'] / mine['seconds']:.2f}",
            "" if resolution else f"{mine['search_seconds']:.2f}",
            f"{alone['seconds'] / mine['seconds'] / ranks:.0%}",
            f"{alone['megabytes']:.0f}, {mine['megabytes']:.0f}",
        )
