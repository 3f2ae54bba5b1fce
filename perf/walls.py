"""1D between walls, to an error near 1e-6, beside Dedalus. Set-up is left out on both sides."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from answers import field_of
from common import (
    CONFIGS,
    Machine,
    Record,
    command,
    print_header,
    print_row,
    records_of,
    seconds_of,
)

MOST_ERROR = 1.5e-6
REPEATS = 3


@dataclass(frozen=True)
class Case:
    config: str
    settings: list[str]
    tolerances: list[float]  # we take the first that gives the error
    finest: float  # the tolerance of the run that is the truth
    dedalus: str  # the quickest that gave the error, in a search of all four settings


CASES = {
    "droplets": Case(
        "quickstart.toml",
        ['boundary.x={periodic=false, lower="psi = 0", upper="psi = 0"}'],
        [2e-5, 1e-5, 5e-6, 2e-6, 1e-6],
        1e-7,
        "--modes 768 --dealias 1 --stepper RK443 --steps 3",
    ),
    "burgers": Case(
        "classic/burgers.toml",
        [],
        [1e-3, 3e-4, 1e-4, 3e-5, 1e-5, 3e-6, 1e-6],
        1e-8,
        "--modes 1152 --dealias 1 --stepper SBDF3 --steps 3",
    ),
}


def solve(machine: Machine, case: Case, tolerance: float, folder: Path) -> Path:
    settings = [*case.settings, "reference.kind=none", f"training.tolerance={tolerance}"]
    options = ("--output", folder, "--fresh", "--device", machine.device)
    seconds_of(command(machine.ranks, CONFIGS / case.config, *options, settings=settings))
    return folder / "solution.h5"


def training_seconds(folder: Path) -> float:
    """From the first loss to the last; from the start if the history lacks an abandoned pass."""
    clock = np.genfromtxt(folder / "history.csv", delimiter=",", names=True)["seconds"]
    return float(clock[-1] - (0 if (folder / "abandoned").exists() else clock[0]))


def time_ours(machine: Machine, case: Case, truth: Path) -> Record:
    wanted = field_of(truth)
    folder = machine.scratch / "walls"

    def run(tolerance: float) -> Record:
        wrong = field_of(solve(machine, case, tolerance, folder)) - wanted
        error = np.linalg.norm(wrong) / np.linalg.norm(wanted)
        return {"tolerance": tolerance, "error": error, "seconds": training_seconds(folder)}

    for tolerance in case.tolerances:
        if (first := run(tolerance))["error"] <= MOST_ERROR:
            return quickest([first, *(run(tolerance) for _ in range(REPEATS - 1))])
    raise SystemExit(f"{case.config}: our error stays at {first['error']:.1e}")


def time_dedalus(machine: Machine, name: str, truth: Path) -> Record:
    """On one core: Dedalus shares out all axes but the last, and so none in 1D."""
    arguments, core = (name, truth, *CASES[name].dedalus.split()), machine.cores[:1]
    peers = (machine.start_peer("dedalus_walls", *arguments, cores=core) for _ in range(REPEATS))
    best = quickest([record for peer in peers for record in records_of(peer)])
    if not best["error"] <= MOST_ERROR:
        raise SystemExit(f"{name}: Dedalus's answer differs from ours by {best['error']:.1e}")
    return best


def quickest(runs: list[Record]) -> Record:
    return min(runs, key=lambda run: run["seconds"])


def measure(machine: Machine) -> None:
    print_header(
        "problem",
        "our tolerance",
        "error",
        "ours, s",
        "Dedalus's error",
        "Dedalus, s",
        "times ours",
    )
    for name, case in CASES.items():
        truth = solve(machine, case, case.finest, machine.scratch / "truth")
        ours, theirs = time_ours(machine, case, truth), time_dedalus(machine, name, truth)
        print_row(
            name,
            f"{ours['tolerance']:.0e}",
            *(f"{run['error']:.1e} | {run['seconds']:.2f}" for run in (ours, theirs)),
            f"{theirs['seconds'] / ours['seconds']:.2f}",
        )
