"""The table of docs/inverse.md. Finished runs are kept, so it can be run a few rows at a time.

With --write-samples it writes the data files of configs/inverse instead.
"""

import argparse
import math
import subprocess
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
from common import CONFIGS, PERF, command, print_header, print_row, train

INVERSE = CONFIGS / "inverse"
SAMPLES = 2000
LAMBDA = {f"{column}{row}": 0.0 for column in "ab" for row in range(1, 9)}
LAMBDA |= {"a2": 0.5, "a4": -1, "a6": -1, "a8": 1, "b1": -0.5, "b3": 1, "b5": 1, "b7": -1}
RAMP = 0.3


@dataclass
class Case:
    config: Path
    truth: dict[str, float]
    source: str = ""  # a solution to sample, in place of the config's own data
    noise: float = 0


CASES = {
    "coefficients": Case(INVERSE / "coefficients.toml", {"repulsion": 1, "attraction": 1}),
    "noisy": Case(INVERSE / "coefficients.toml", {"repulsion": 1, "attraction": 1}, "truth", 0.01),
    "density": Case(INVERSE / "density.toml", {"G": 1}),
    "library": Case(INVERSE / "library.toml", LAMBDA),
    "ramp": Case(INVERSE / "ramp.toml", {}),
    "kdv": Case(PERF / "inverse/kdv.toml", {"advection": 1, "dispersion": 0.0025}, "raissi-kdv.h5"),
    "burgers": Case(PERF / "inverse/burgers.toml", {"nu": 0.01 / math.pi}, "raissi-burgers.h5"),
}


def solve(folder: Path, ramp: float) -> Path:
    settings = [f"constants.ramp={ramp}", "reference.tolerance=1e-7"]
    words = command(1, "reference", INVERSE / "truth.toml", "--output", folder, settings=settings)
    subprocess.run(words, stdout=subprocess.DEVNULL, check=False)
    return folder / "solution.h5"


def write_samples(solution: Path, target: Path, noise: float = 0, is_density: bool = False) -> None:
    """Random points of the solution's grid. Noise is relative to each column's spread."""
    chance = np.random.default_rng(0)
    with h5py.File(solution) as file:
        name = "psi" if "psi" in file else "u"
        values = file[name][()]
        rows, places = np.unravel_index(chance.choice(values.size, SAMPLES, False), values.shape)
        columns = {"x": file["x"][()][places], "t": file["t"][()][rows]}
    values = values[rows, places]
    measured = {name: values}
    if np.iscomplexobj(values):
        parts = {"psi_real": values.real, "psi_imag": values.imag}
        measured = {"abs(psi)^2": abs(values) ** 2} if is_density else parts
    columns |= {n: v + noise * v.std() * chance.normal(size=SAMPLES) for n, v in measured.items()}
    table = np.stack(list(columns.values()), 1)
    np.savetxt(target, table, "%.9g", ",", header=",".join(columns), comments="")


def report(name: str, case: Case, arguments: argparse.Namespace) -> None:
    settings = []
    if case.source:
        is_ours = case.source == "truth"
        source = solve(arguments.output / "truth", 0) if is_ours else arguments.data / case.source
        write_samples(source, arguments.output / f"{name}.csv", case.noise)
        settings = [f"observations.file={(arguments.output / name).resolve()}.csv"]
    summary = train(arguments.ranks, case.config, arguments.output / name, settings)

    learned, errors = summary["unknowns"], summary["standard_errors"]
    if case.truth:
        off = max(abs(learned[n] - value) / (abs(value) or 1) for n, value in case.truth.items())
        spread = max(errors[n] / (abs(value) or 1) for n, value in case.truth.items())
    else:
        times = np.linspace(0, summary["stages"][-1]["edges"][1], len(learned["G"]))
        off, spread = max(abs(learned["G"] / (1 + RAMP * np.sin(times / 2)) - 1)), max(errors["G"])
    zeros = sum(value == 0 for value in learned.values())
    counts = (
        f"{len(learned)}" + (f", {zeros} found zero" if zeros else ""),
        len(summary["stages"]),
    )
    print_row(name, *counts, f"{off:.1e}", f"{spread:.1e}", f"{summary['wall_seconds']:.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", choices=CASES)
    parser.add_argument("--data", type=Path, default=Path(), help="where raissi-*.h5 are")
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--output", type=Path, default=Path("runs/inverse"))
    parser.add_argument("--write-samples", action="store_true")
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)

    if arguments.write_samples:
        steady = solve(arguments.output / "truth", 0)
        write_samples(steady, INVERSE / "psi.csv")
        write_samples(steady, INVERSE / "density.csv", is_density=True)
        write_samples(solve(arguments.output / "truth-ramp", RAMP), INVERSE / "ramp.csv")
        return
    print_header("case", "unknowns", "stages", "largest relative error", "standard error", "s")
    for name in arguments.cases or CASES:
        report(name, CASES[name], arguments)


if __name__ == "__main__":
    main()
