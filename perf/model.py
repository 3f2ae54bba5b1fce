"""A cost model of one training step. What it prints for GPUs is a prediction, not a measurement.

With P parameters, R residual rows and N ranks:

    compute = (flops of the rank's points) / rate
    reduce  = a ring all-reduce of the gradient, or of the Gram matrix's triangle
    solve   = Cholesky's P^3/3 flops, shared among the ranks, and a broadcast for each block row

`--check` calibrates the rates on one core and sets the model beside runs on one and two ranks.
"""

import argparse
import math
from dataclasses import dataclass, replace

from common import PERF, bench, print_header, print_row

EQUATIONS = 2
CHANNELS = 4
TRIES = 1.5  # factorisations in a Levenberg-Marquardt step, on average


@dataclass(frozen=True)
class Machine:
    float32_rate: float  # flop/s of a rank, in a whole Adam step
    float64_rate: float  # the same, for the Gram matrix
    cholesky_rate: float
    block: int  # rows in a block of the factorisation
    bandwidth: float  # bytes/s between neighbours in the ring
    latency: float  # seconds for a hop
    overhead: float  # seconds a pass for launches and small operations


# Assumed: about half of an H100's rated 67 TFLOP/s, and a 200 Gbit/s link for each card.
H100 = Machine(30e12, 40e12, 3e12, 2048, 20e9, 5e-6, 3e-4)
# The first three are replaced by calibration; the rest is typical of shared memory.
CORE = Machine(1, 1, 1, 32, 8e9, 1e-6, 2e-4)


@dataclass(frozen=True)
class Step:
    optimizer: str
    parameters: int
    points: int

    def flops(self) -> float:
        passes = 6 * CHANNELS * self.parameters * self.points
        if self.optimizer == "adam":
            return passes
        # The Gram matrix, then the Jacobian, the probe, and each try's bend and loss.
        return EQUATIONS * self.points * self.parameters**2 + passes * (2 + 2 * TRIES)

    def seconds(self, machine: Machine, ranks: int) -> dict[str, float]:
        def all_reduce(numbers: float) -> float:
            return 2 * (ranks - 1) * (8 * numbers / ranks / machine.bandwidth + machine.latency)

        if self.optimizer == "adam":
            compute = self.flops() / machine.float32_rate / ranks + machine.overhead
            return {"compute": compute, "reduce": all_reduce(self.parameters), "solve": 0}

        triangle = self.parameters**2 / 2
        blocks = math.ceil(self.parameters / machine.block)
        factor = self.parameters**3 / 3 / machine.cholesky_rate / min(ranks, blocks)
        if ranks > 1:
            factor += 8 * triangle / machine.bandwidth + blocks * math.log2(ranks) * machine.latency
        passes = 2 + 2 * TRIES
        return {
            "compute": self.flops() / machine.float64_rate / ranks + passes * machine.overhead,
            "reduce": all_reduce(triangle) + passes * all_reduce(self.parameters),
            "solve": TRIES * factor,
        }


def predict() -> None:
    print_header("step", "parameters", "points", "GPUs", "ms", "efficiency", "limited by")
    for step in (
        Step("adam", 162_802, 50_000),
        Step("adam", 162_802, 1_000_000),
        Step("adam", 162_002, 100_000_000),
        Step("lm", 2_042, 3_072),
        Step("lm", 2_042, 1_000_000),
        Step("lm", 20_000, 200_000),
    ):
        alone = sum(step.seconds(H100, 1).values())
        for ranks in (16, 64):
            parts = step.seconds(H100, ranks)
            total = sum(parts.values())
            launches = parts["compute"] - step.seconds(replace(H100, overhead=0), ranks)["compute"]
            losses = {"launches": launches, "reduce": parts["reduce"], "solve": parts["solve"]}
            efficiency = alone / total / ranks
            limit = max(losses, key=lambda name: losses[name]) if efficiency < 0.9 else "compute"
            sizes = (f"{step.parameters:,}", f"{step.points:,}")
            print_row(
                step.optimizer, *sizes, ranks, f"{1e3 * total:.3g}", f"{efficiency:.0%}", limit
            )


def check() -> None:
    options = ("--threads", 1, "--device", "cpu", "--steps", 2)
    adam, lm = (bench(1, PERF / f"{name}.toml", *options) for name in ("adam", "lm"))
    steps = [Step(run["optimizer"], run["parameters"], run["points"]) for run in (adam, lm)]
    machine = replace(
        CORE,
        float32_rate=steps[0].flops() / adam["compute_seconds"],
        float64_rate=steps[1].flops() / lm["compute_seconds"],
        cholesky_rate=TRIES * lm["parameters"] ** 3 / 3 / lm["solve_seconds"],
    )

    print_header("step", "parameters", "points", "ranks", "model, ms", "measured, ms")
    for name, settings in (
        ("adam", []),
        ("adam", ["training.points.interior=5000"]),
        ("lm", []),
        ("lm", ["training.points.interior=auto"]),
        ("lm", ["training.points.interior=auto", "network.hidden=[45, 45, 45]"]),
    ):
        run = bench(2, PERF / f"{name}.toml", *options, settings=settings)
        modelled = sum(Step(name, run["parameters"], run["points"]).seconds(machine, 2).values())
        times = (f"{1e3 * seconds:.0f}" for seconds in (modelled, run["step_seconds"]))
        print_row(name, f"{run['parameters']:,}", f"{run['points']:,}", 2, *times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    if parser.parse_args().check:
        check()
    else:
        predict()


if __name__ == "__main__":
    main()
