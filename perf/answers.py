"""The time from starting a command to an error of 1e-3, and of 1e-5."""

import statistics
import time
from pathlib import Path

import h5py
import numpy as np
from common import CONFIGS, Machine, command, print_header, print_row, records_of, seconds_of

TARGETS = (1e-3, 1e-5)
PATIENCE = 20  # a peer may train for this many times our time to the last target
LONGEST = 60  # seconds, of any run

# Each problem, and the settings of a run whose reference, or else whose solution, is the truth.
CASES = {
    "classic/burgers": ["training.tolerance=1e-9"],
    "droplet/collision-slow": [],
    "soliton/kdv5-two": [],
}
PEERS = {
    "jinns, natural gradient": ("jinns", "natural"),
    "jinns, self-scaled Broyden": ("jinns", "broyden"),
    "DeepXDE, Adam then L-BFGS": ("deepxde", "lbfgs"),
}
# The best of a short search for natural gradient, in the time that a peer gets.
TUNED = {
    "burgers": "--hidden 12 12 12 12 --points 5000 --damping 3e-5",
    "collision-slow": "--hidden 16 16 16 --points 2000 --damping 1e-8",
    "kdv5-two": "--hidden 10 10 10 --points 1500 --damping 1e-7 --mode jet",
}


def field_of(solution: Path, is_truth: bool = False) -> np.ndarray:
    with h5py.File(solution) as file:
        group = file.get("reference", file) if is_truth else file
        return np.array(group["psi" if "psi" in file else "u"])


def time_ours(
    machine: Machine, name: str, target: float, truth: Path, kind: str = "chebyshev"
) -> tuple[float, float]:
    """The time of a run that solves for no reference, and its error."""
    wanted = field_of(truth, is_truth=True)
    settings = [f"training.tolerance={target}", f"network.kind={kind}"]
    if name.startswith("droplet"):
        settings.append("reference.kind=none")
    folder = machine.scratch / "ours"
    options = ("--output", folder, "--fresh", "--device", machine.device, "--max-time", LONGEST)
    words = command(machine.ranks, CONFIGS / f"{name}.toml", *options, settings=settings)
    seconds = statistics.median(seconds_of(words) for _ in range(1 if kind == "mlp" else 3))
    found = field_of(folder / "solution.h5") if seconds < LONGEST else np.empty(0)
    if found.shape != wanted.shape:  # it has stopped short of the horizon
        return seconds, np.inf
    return seconds, float(np.linalg.norm(found - wanted) / np.linalg.norm(wanted))


def print_ours(problem: str, label: str, runs: list[tuple[float, float]]) -> None:
    cells = [
        f"{seconds:.2f}" if error <= target else f"> {LONGEST}" if seconds > LONGEST else "missed"
        for (seconds, error), target in zip(runs, TARGETS, strict=True)
    ]
    least = min(error for _, error in runs)
    print_row(problem, label, *cells, f"{least:.1e}" if np.isfinite(least) else "", "")


def measure(machine: Machine) -> None:
    print_header(
        "problem", "trainer", *(f"s to {each:.0e}" for each in TARGETS), "least error", "s to start"
    )
    for name, settings in CASES.items():
        problem = Path(name).name
        folder = machine.scratch / problem
        config = CONFIGS / f"{name}.toml"
        seconds_of(command(machine.ranks, config, "--output", folder, settings=settings))
        truth = folder / "solution.h5"

        ours = [time_ours(machine, name, target, truth) for target in TARGETS]
        print_ours(f"`{problem}`", "our patches", ours)
        networks = [time_ours(machine, name, target, truth, "mlp") for target in TARGETS]
        print_ours("", "our networks", networks)

        limit = min(PATIENCE * ours[-1][0], LONGEST)
        for label, (script, optimizer) in PEERS.items():
            options = ("--seconds", limit, "--optimizer", optimizer, *TUNED[problem].split())
            begun = time.time()
            log = records_of(machine.start_peer(f"{script}_answer", problem, truth, *options))
            start = log[0]["clock"] - begun
            reached = [[at["seconds"] for at in log if at["error"] <= each] for each in TARGETS]
            cells = [f"{start + at[0]:.1f}" if at else f"> {start + limit:.0f}" for at in reached]
            least = np.nanmin([at["error"] for at in log])
            print_row("", label, *cells, f"{least:.1e}", f"{start:.1f}")
