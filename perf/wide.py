"""Every feature through the command line, to show that none is a slow corner."""

import importlib
import sys
import time
from collections.abc import Sequence

import numpy as np
from common import CONFIGS, PERF, Machine, bench, command, print_header, print_row, seconds_of

# Changes to a network of 4 x 64 on 20,000 points in float32.
BASE = ["network.hidden=[64,64,64,64]", "training.points.interior=20000"]
QUICK_NETWORKS = ["network.kind=mlp", "training.tolerance=1e-2"]
LINEAR = "pde.allow_missing_conditions=true", "pde.equations='psi_t = {}'"
STEPS = {
    "none": [],
    "float64": ["training.precision=float64"],
    **{name: [f"network.activation={name}"] for name in ("sin", "sigmoid", "swish")},
    "widths 61, 67, 59, 69": ["network.hidden=[61,67,59,69]"],
    "adaptive slopes and both penalties": [
        "network.adaptive_slopes=true",
        "training.slope_recovery=1",
        "training.weight_penalty=1e-4",
    ],
    "fresh points": ["training.resample=true"],
    "fresh points that follow the residual": [
        "training.resample=true",
        "training.sampling=adaptive",
    ],
    "L-BFGS, which may evaluate twice": ["training.optimizers=[{name='lbfgs'}]"],
    "order 8: 10 channels for 4": [LINEAR[0], LINEAR[1].format("-psi_xxxxxxxx")],
    "`psi_xxt`: 6 channels": [LINEAR[0], LINEAR[1].format("psi_xxt - psi_x")],
    "2D: 6 channels": [
        "domain.y=[-30,30]",
        "boundary.y.periodic=true",
        LINEAR[1].format("i*(psi_xx + psi_yy) - i*abs(psi)^2*log(abs(psi)^2)*psi"),
    ],
}


def time_steps(machine: Machine) -> None:
    print_header("change", f"ms, {machine.ranks} x 1", f"ms, 1 x {machine.ranks}")
    for label, settings in STEPS.items():
        timings = [
            bench(
                ranks,
                PERF / "adam.toml",
                *("--device", machine.device, "--threads", machine.ranks // ranks, "--steps", 20),
                settings=BASE + settings,
            )
            for ranks in (machine.ranks, 1)
        ]
        print_row(label, *(f"{1e3 * timing['step_seconds']:.1f}" for timing in timings))


def time_commands(machine: Machine) -> None:
    config = CONFIGS / "quickstart.toml"
    small, large, learnt = (machine.scratch / name for name in ("small", "large", "learnt"))
    tables = {count: machine.scratch / f"{count}.csv" for count in (10, 2_000_000)}
    for count, path in tables.items():
        points = np.random.default_rng(0).uniform((-40, 0), (40, 40), (count, 2))
        np.savetxt(path, points, "%.9f", ",", header="x,t", comments="")

    def train(*arguments: object, settings: tuple[str, ...] = ()) -> list[str]:
        return command(machine.ranks, *arguments, "--device", machine.device, settings=settings)

    alone = ("reference.kind=none",)
    commands: dict[str, Sequence[object]] = {
        "`--version`": ["tppinn-mpi", "--version"],
        "`check`": ["tppinn-mpi", "check", config],
        "training": train(config, "--output", small),
        "the same again, which finds it done": train(config, "--output", small),
        "on one rank's threads": ["tppinn-mpi", config, "--output", small, "--fresh"],
        "with no reference": train(config, "--output", large, settings=alone),
        "and a checkpoint at every step": train(
            config, "--output", large, "--fresh", settings=(*alone, "checkpoint.every=0s")
        ),
        "or 8 million output points": train(
            config,
            "--output",
            large,
            "--fresh",
            settings=(*alone, "output.points={x=4096, t=2001}"),
        ),
        "`inverse/coefficients.toml`: 2,000 observations": train(
            CONFIGS / "inverse/coefficients.toml", "--output", learnt
        ),
        **{
            f"`eval` at {count:,} points": ["tppinn-mpi", "eval", small, path]
            for count, path in tables.items()
        },
        "`tppinn-plot --figures overview`": ["tppinn-plot", small, "--figures", "overview"],
        "`tppinn-plot`": ["tppinn-plot", small],
        "the same on 8 million points": ["tppinn-plot", large],
    }
    print_header("command, on `quickstart.toml`", "s")
    for label, words in commands.items():
        print_row(label, f"{seconds_of(words):.2f}")


def time_tables(machine: Machine) -> None:
    """A potential as a formula, and from tables up to ten times finer than anyone needs."""
    config = CONFIGS / "quickstart.toml"
    equation = "pde.equations=['i*psi_t + psi_xx/2 = (abs(psi)^2 - abs(psi) + V(x, t))*psi']"
    sources = {"a formula": "'0.01*cos(pi*x/20)*cos(t/5)'"}
    for count in (100, 1000):
        x, t = np.meshgrid(np.linspace(-40, 40, 3 * count), np.linspace(0, 40, count))
        rows = np.stack([x, t, 0.01 * np.cos(np.pi * x / 20) * np.cos(t / 5)], -1).reshape(-1, 3)
        path = machine.scratch / f"potential-{count}.csv"
        np.savetxt(path, rows, "%.12g", ",", header="x,t,V", comments="")
        sources[f"{len(rows):,} rows of CSV"] = f"{{file='{path}'}}"
    output = ("--output", machine.scratch / "table", "--fresh", "--device", machine.device)
    uses = {
        "`check`": (("check", config), []),
        "patches": ((config, *output), ["reference.kind=none"]),
        "networks": ((config, *output), ["reference.kind=none", *QUICK_NETWORKS]),
        "`reference`": (("reference", config, *output), []),
    }
    print_header("`V(x, t)`", *uses)
    for label, source in sources.items():
        potential = [equation, f'functions."V(x, t)"={source}']
        times = (
            seconds_of(command(machine.ranks, *words, settings=potential + settings))
            for words, settings in uses.values()
        )
        print_row(label, *(f"{seconds:.2f}" for seconds in times))


def time_python(machine: Machine) -> None:
    """Millions of random points a second."""
    sys.path.insert(0, str(PERF.parent / "src/python"))
    package = importlib.import_module("tppinn")
    counts = (10_000, 1_000_000, 10_000_000)
    print_header("`evaluate`", *(f"{count:,} points" for count in counts))
    runs = {
        "patches, 1D": "quickstart",
        "networks, 1D": "quickstart-mlp",
        "patches, 2D": "droplet/collision-2d",
    }
    for label, name in runs.items():
        folder = machine.scratch / name
        seconds_of(command(machine.ranks, CONFIGS / f"{name}.toml", "--output", folder))
        run = package.open(folder)
        rates = []
        for count in counts:
            draw = np.random.default_rng(0).uniform
            points = {
                axis: draw(lower, upper, count) for axis, (lower, upper) in run.ranges.items()
            }
            start = time.perf_counter()
            run.evaluate("psi", **points)
            rates.append(f"{count / (time.perf_counter() - start) / 1e6:.2f}")
        print_row(label, *rates)


def measure(machine: Machine) -> None:
    for part in (time_steps, time_commands, time_tables, time_python):
        part(machine)
