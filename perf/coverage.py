"""Whether standard errors can be trusted: how often the truth lies within two of them.

Each repeat draws new points and new noise for a diffusion with decay, and learns both rates with no
initial state.
"""

import argparse
import json
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from common import Record, print_header, print_row

TRUTH = {"D": 0.04, "decay": 0.7}
CONFIG = """\
domain = { x = [0, 1], t = [0, 1] }
unknowns = { D = 0.1, decay = 0 }
pde = { fields = { u = "real" }, equations = ["u_t = D*u_xx - decay*u"] }
boundary.x = { lower = ["u = 0"], upper = ["u = 0"] }
observations.file = "data.csv"
"""


def repeat(seed: int, points: int, noise: float) -> Record:
    chance = np.random.default_rng(seed)
    x, t = chance.random((2, points))
    waves = np.pi * np.array([[1], [2], [3]])
    u = (np.sin(waves * x) * np.exp(-(TRUTH["D"] * waves**2 + TRUTH["decay"]) * t)).sum(0)
    table = np.stack([x, t, u + noise * u.std() * chance.normal(size=points)], 1)
    with tempfile.TemporaryDirectory() as scratch:
        np.savetxt(Path(scratch, "data.csv"), table, delimiter=",", header="x,t,u")
        Path(scratch, "fit.toml").write_text(CONFIG)
        words = ["tppinn-mpi", "fit.toml", "--output", "run", "--threads", "1", "--device", "cpu"]
        subprocess.run(words, cwd=scratch, capture_output=True, check=False)
        summary: Record = json.loads(Path(scratch, "run/summary.json").read_text())
    return summary


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=200)
    parser.add_argument("--points", type=int, default=500)
    parser.add_argument("--noise", type=float, default=0.02, help="of the data's variation")
    parser.add_argument("--jobs", type=int, default=2, help="runs at a time, each on one core")
    arguments = parser.parse_args()
    with ThreadPoolExecutor(arguments.jobs) as pool:
        runs = list(
            pool.map(
                lambda seed: repeat(seed, arguments.points, arguments.noise),
                range(arguments.repeats),
            )
        )
    print_header("unknown", "`done`", "within two standard errors", "scatter over standard error")
    for name, truth in TRUTH.items():
        scores = np.array(
            [(run["unknowns"][name] - truth) / run["standard_errors"][name] for run in runs]
        )
        done = sum(run["status"] == "done" for run in runs)
        print_row(
            name,
            f"{done} of {len(runs)}",
            f"{np.mean(abs(scores) <= 2):.1%}",
            f"{np.sqrt(np.mean(scores**2)):.2f}",
        )


if __name__ == "__main__":
    main()
