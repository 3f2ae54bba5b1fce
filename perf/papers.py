"""The tables of docs/papers.md. Finished runs are kept, so it can be run a few rows at a time."""

import argparse
from pathlib import Path

from common import CONFIGS, Record, print_header, print_row, train

PUBLISHED = {
    "droplet/oscillation": 5.36e-2,
    "droplet/splitting": 6.99e-2,
    "droplet/collision-fast": 5.92e-2,
    "droplet/collision-slow": 8.07e-2,
    "droplet/collision-phase": 6.45e-2,
    "droplet/breather": 4.91e-2,
    "soliton/boussinesq-one": 2.0e-2,
    "soliton/boussinesq-colliding": 7.63e-2,
    "soliton/boussinesq-chasing": 6.73e-2,
    "soliton/kdv5-one": 1.36e-2,
    "soliton/kdv5-two": 7.22e-2,
}
# Pu and Chen's tables 3 to 8: each stage's error, as far as `droplets` runs.
BY_STAGE = {
    "splitting": [1.43e-2, 2.58e-2, 4.17e-2, 6.58e-2, 1.32e-1],
    "oscillation": [1.31e-2],
    "collision-fast": [2.57e-2],
    "collision-slow": [9.59e-3],
    "collision-phase": [6.14e-3],
    "breather": [9.23e-3],
}
# What cuts a recipe down to its first stage, and gives that the settings of its own.
FIRST_STAGE = {
    "oscillation": ["domain.t=[0, 10]"],
    "collision-fast": ["domain.t=[0, 2.5]"],
    "collision-slow": ["domain.t=[0, 10]", "training.weight_penalty=1e-4"],
    "collision-phase": ["domain.t=[0, 10]", "training.weight_penalty=1e-4"],
    "breather": [
        "domain.t=[0, 2]",
        "training.weight_penalty=5e-5",
        "training.optimizers=[{name='adam', steps=60000}]",
    ],
}
FEWER_POINTS = ["training.points={interior=992, initial=256, boundary=32}"]
FEWER_POINTS += ["training.resample=true", "training.stage=[]"]
ACTIVATIONS = ("tanh", "sin", "cos", "sigmoid", "swish")
WAVENUMBERS = (0.8, 0.9, 1.0, 1.1, 1.2)

# The reduced budget: L-BFGS steps, interior points a step, and the network.
SWEEP_STEPS = 400
REDUCED = ["network.hidden=[40, 40, 40, 40]", "training.stage=[]", "training.points.interior=2000"]
# For stages against a single network: SOAP's steps in all, and what else both sides get.
EQUAL_STEPS = 8000
EQUAL = ["network.hidden=[64, 64, 64, 64]", "training.precision=float32"]
EQUAL += ["training.points={interior=512, initial=256}", "reference.tolerance=1e-5"]


class Tables:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments = arguments

    def run(self, config: str, label: str = "", settings: list[str] | None = None) -> Record:
        folder = self.arguments.output / (config.replace("/", "-") + label)
        return train(self.arguments.ranks, CONFIGS / f"{config}.toml", folder, settings or [])

    def chosen(self, *names: str) -> list[str]:
        return [name for name in names if any(word in name for word in self.arguments.only)]

    def recipes(self) -> None:
        """The soliton paper's recipes, in full."""
        print_header("case", "published", "l2", "steps", "stopped by")
        for case in self.chosen(*(case for case in PUBLISHED if case.startswith("soliton"))):
            recipe = case.replace("soliton", "paper")
            summary = self.run(recipe)
            stage = summary["stages"][0]
            errors = (f"{PUBLISHED[case]:.2e}", f"{summary['error']['l2']:.2e}")
            print_row(f"`{recipe}`", *errors, stage["steps"], stage["stop"])

    def droplets(self) -> None:
        """The droplet paper's recipes with all their steps, on few points that are drawn afresh."""
        print_header("case", "stage", "published", "l2_modulus", "l2")
        for case in self.chosen(*BY_STAGE):
            cut = [*FIRST_STAGE[case], "training.stages=1"] if case in FIRST_STAGE else []
            stages = self.run(f"paper/{case}", "-reduced", [*FEWER_POINTS, *cut])["stages"]
            for n, (stage, published) in enumerate(zip(stages, BY_STAGE[case], strict=True), 1):
                errors = (f"{stage['error'][name]:.2e}" for name in ("l2_modulus", "l2"))
                print_row(f"`paper/{case}`", n, f"{published:.2e}", *errors)

    def sweeps(self) -> None:
        """The one-soliton cases over k and over activations, at one reduced budget."""
        budget = [*REDUCED, f"training.optimizers=[{{name='lbfgs', steps={SWEEP_STEPS}}}]"]
        for key, values in (("constants.k", WAVENUMBERS), ("network.activation", ACTIVATIONS)):
            print_header(f"`{key}`", *map(str, values))
            for case in self.chosen("paper/boussinesq-one", "paper/kdv5-one"):
                runs = (self.run(case, f"-{v}", [*budget, f"{key}={v}"]) for v in values)
                print_row(f"`{case}`", *(f"{run['error']['l2']:.1e}" for run in runs))
            print()

    def stages(self) -> None:
        """Stages against a single network, with the same network, points and steps in all."""
        print_header("case", "stages", "l2", "l2_modulus", "s")
        counts = {"droplet/splitting": 5, "droplet/collision-fast": 4}
        for case in self.chosen(*counts):
            for count in (counts[case], 1):
                soap = f"training.optimizers=[{{name='soap', steps={EQUAL_STEPS // count}}}]"
                summary = self.run(case, f"-{count}", [*EQUAL, soap, f"training.stages={count}"])
                errors = (f"{summary['error'][name]:.1e}" for name in ("l2", "l2_modulus"))
                print_row(f"`{case}`", count, *errors, f"{summary['wall_seconds']:.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=("recipes", "droplets", "sweeps", "stages"))
    parser.add_argument("only", nargs="*", default=[""], help="parts of the cases' names")
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--output", type=Path, default=Path("runs/papers"))
    arguments = parser.parse_args()
    getattr(Tables(arguments), arguments.table)()


if __name__ == "__main__":
    main()
