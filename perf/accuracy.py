"""The table of docs/accuracy.md. Finished runs are kept, so it can be run a row at a time."""

import argparse
from pathlib import Path

import h5py
import numpy as np
from common import CONFIGS, Record, print_header, print_row, train
from papers import PUBLISHED

ANSATZ_NAMES = {"chebyshev": "patches", "mlp": "network"}
ERRORS = ("l2", "l2_modulus", "estimate")
BREATHING_FREQUENCY = 0.1462288
# Each case's target, in l2_modulus for the droplets and in l2 for the rest.
TARGETS = {
    case: error / (100 if "droplet" in case else 10_000) for case, error in PUBLISHED.items()
}
TARGETS |= {"classic/burgers": 1e-8, "classic/kdv": 1e-6}
TARGETS |= {"classic/allen-cahn": 3e-5, "classic/nls": 2e-4, "droplet/oscillation-long": 5.36e-2}
OTHERS = (
    "breathing-mode breathing-2d collision-2d breather-g7 collision-true-phase moving "
    "mixture quench release absorbing"
)
CASES = [*TARGETS, *(f"droplet/{name}" for name in OTHERS.split())]


def frequency(folder: Path) -> float:
    """Of the strongest oscillation in the observable `peak`."""
    with h5py.File(folder / "solution.h5") as file:
        t, signal = file["t"][()], file["observables/peak"][()]
    length = 1 << 20
    spectrum = abs(np.fft.rfft((signal - signal.mean()) * np.hanning(len(t)), length))
    return float(2 * np.pi * np.fft.rfftfreq(length, t[1] - t[0])[spectrum.argmax()])


def remark(case: str, summary: Record, folder: Path) -> str:
    if case.endswith("breathing-mode"):
        found = frequency(folder)
        return f"frequency {found:.7f}, off by {abs(found / BREATHING_FREQUENCY - 1):.3%}"
    if case.endswith("long"):
        return f"norm drift {summary['invariants']['norm']['drift']:.1e}"
    return "" if summary["status"] == "done" else str(summary["status"])


def report(case: str, arguments: argparse.Namespace) -> None:
    name = Path(case).name
    settings = []
    if arguments.data and case in ("classic/burgers", "classic/allen-cahn", "classic/nls"):
        settings = ["reference.kind=file", f"reference.path={arguments.data}/raissi-{name}.h5"]
    runs = []
    for seed in range(3 if case.startswith("soliton") else 1):
        folder = arguments.output / f"{name}-{seed}"
        seeded = [*settings, f"training.seed={seed}"]
        runs.append(train(arguments.ranks, CONFIGS / f"{case}.toml", folder, seeded))

    def median(values: list[float | None], style: str) -> str:
        return "" if None in values else format(np.median(np.array(values)), style)

    print_row(
        f"`{case}`",
        ANSATZ_NAMES[runs[0]["ansatz"]["kind"]],
        f"{TARGETS[case]:.1e}" if case in TARGETS else "",
        f"{runs[0]['tolerance']:.1e}",
        *(median([run["error"][n] for run in runs], ".1e") for n in ERRORS),
        median([len(run["stages"]) for run in runs], ".0f"),
        median([run["wall_seconds"] for run in runs], ".1f"),
        remark(case, runs[0], arguments.output / f"{name}-0"),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", default=[""], help="the ends of the cases' names")
    parser.add_argument("--data", type=Path, help="where raissi-*.h5 are, to compare with them")
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--output", type=Path, default=Path("runs/accuracy"))
    arguments = parser.parse_args()
    print_header("case", "ansatz", "target", "tolerance", *ERRORS, "stages", "s", "remark")
    for case in CASES:
        if case.endswith(tuple(arguments.only)):
            report(case, arguments)


if __name__ == "__main__":
    main()
