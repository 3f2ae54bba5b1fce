"""The time to an error of 1e-3 and of 1e-5: our whole command, and each peer's training."""

import statistics
from pathlib import Path

import h5py
import numpy as np
from common import CONFIGS, Machine, command, print_header, print_row, records_of, seconds_of

TARGETS = (1e-3, 1e-5)
PATIENCE = 20  # a peer is stopped at this many times our time to the last target

# Each problem, and the settings of a run whose reference, or else whose solution, is the truth.
CASES = {
    "classic/burgers": ["training.tolerance=1e-9"],
    "droplet/collision-slow": [],
    "soliton/kdv5-two": [],
}
# The best networks and points found for each peer, in the time that it gets.
PEERS = {
    "DeepXDE, Adam then L-BFGS": ("deepxde", ""),
    "jinns, natural gradient": ("jinns", "--optimizer natural"),
    "jinns, self-scaled Broyden": ("jinns", "--optimizer broyden"),
}


def field_of(solution: Path, is_truth: bool = False) -> np.ndarray:
    with h5py.File(solution) as file:
        group = file.get("reference", file) if is_truth else file
        return np.array(group["psi" if "psi" in file else "u"])


def time_ours(machine: Machine, name: str, target: float, truth: Path) -> tuple[float, float]:
    """The median time of three runs that solve for no reference, and their error."""
    wanted = field_of(truth, is_truth=True)
    settings = [f"training.tolerance={target}"]
    if name.startswith("droplet"):
        settings.append("reference.kind=none")
    folder = machine.scratch / "ours"
    options = ("--output", folder, "--fresh", "--device", machine.device)
    words = command(machine.ranks, CONFIGS / f"{name}.toml", *options, settings=settings)
    seconds = statistics.median(seconds_of(words) for _ in range(3))
    error = np.linalg.norm(field_of(folder / "solution.h5") - wanted) / np.linalg.norm(wanted)
    return seconds, float(error)


def measure(machine: Machine) -> None:
    print_header("problem", "trainer", *(f"s to {each:.0e}" for each in TARGETS), "least error")
    for name, settings in CASES.items():
        problem = Path(name).name
        folder = machine.scratch / problem
        config = CONFIGS / f"{name}.toml"
        seconds_of(command(machine.ranks, config, "--output", folder, settings=settings))
        truth = folder / "solution.h5"

        ours = [time_ours(machine, name, target, truth) for target in TARGETS]
        cells = [
            f"{seconds:.2f}" if error <= target else "missed"
            for (seconds, error), target in zip(ours, TARGETS, strict=True)
        ]
        print_row(f"`{problem}`", "ours", *cells, f"{ours[-1][1]:.1e}")

        limit = PATIENCE * ours[-1][0]
        for label, (script, options) in PEERS.items():
            given = (problem, truth, "--seconds", limit, *options.split())
            log = records_of(machine.start_peer(f"{script}_answer", *given))
            cells = [
                next(
                    (f"{at['seconds']:.1f}" for at in log if at["error"] <= target),
                    f"> {limit:.0f}",
                )
                for target in TARGETS
            ]
            print_row("", label, *cells, f"{np.nanmin([at['error'] for at in log]):.1e}")
