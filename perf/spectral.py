"""One solve of the spectral solver at the resolution that it chose, beside the same on SciPy."""

import subprocess
from pathlib import Path

import h5py
from common import CONFIGS, PERF, Machine, Record, print_header, print_row, records_of

CASES: dict[str, list[Path | str]] = {
    "`collision-slow`": [CONFIGS / "droplet/collision-slow.toml"],
    "2D, in a box of 30": [PERF / "collision-2d.toml", "constants.L=15"],
    "2D, in a box of 48": [PERF / "collision-2d.toml"],
}
REPEATS = 5


def measure(machine: Machine) -> None:
    print_header("problem", "points", "steps", "ours, s", "SciPy, s", "times ours", "our search, s")
    probe = machine.scratch / "spectral.h5"
    for label, (config, *overrides) in CASES.items():
        ours: list[Record] = []
        theirs: list[Record] = []
        for _ in range(REPEATS):
            ranks = ["mpirun", "-n", str(len(machine.cores))]
            subprocess.check_call([*ranks, "tppinn-probe", "spectral", config, probe, *overrides])
            with h5py.File(probe) as file:
                ours.append({name: file[name][0] for name in file if name != "answer"})
            workers = ("--workers", len(machine.cores))
            theirs += records_of(machine.start_peer("scipy_spectral", probe, *workers))
        if not theirs[0]["difference"] < 1e-7:
            raise SystemExit(f"SciPy's answer differs by {theirs[0]['difference']:.1e}")
        mine, other = (min(runs, key=lambda run: run["seconds"]) for runs in (ours, theirs))
        print_row(
            label,
            *(f"{mine[name]:.0f}" for name in ("points", "steps")),
            *(f"{run['seconds']:.2f}" for run in (mine, other)),
            f"{other['seconds'] / mine['seconds']:.2f}",
            f"{mine['search_seconds']:.2f}",
        )
