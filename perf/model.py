"""A cost model of one training step. What it prints for GPUs is a prediction, not a measurement.

For a network with P parameters, on N ranks:

    compute  = (flops of the rank's points) / rate
    launches = the host's time for the step's launches, and for its waits
    reduce   = a ring all-reduce of the gradient, or of the Gram matrix's triangle
    solve    = Cholesky's P^3/3 flops, shared among the ranks, and a broadcast for each block row

For batched patches a step is an iteration of conjugate gradients. It has no solve; it trades the
faces between ranks, and adds up two numbers. The parts are added, though a GPU computes while the
host launches.

`--check` calibrates the rates on one core and sets the model beside runs on one and two ranks.
`--count PROGRAM` repeats the counts below, with the tests' stand-in for the GPU.
"""

import argparse
import json
import math
import os
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

from common import CONFIGS, PERF, Record, bench, print_header, print_row

EQUATIONS = 2
CHANNELS = 4
TRIES = 1.5  # factorisations in a Levenberg-Marquardt step, on average

# Counted: launches and waits in a step on one rank. The patches are those of collision-3d.toml.
CALLS = {"adam": (166, 1), "lm": (241, 5), "patches": (100, 2)}
PATCH_FLOPS = 16.2e6
FACE_BYTES = 2784


@dataclass(frozen=True)
class Machine:
    float32_rate: float  # flop/s of a rank, in a whole Adam step
    float64_rate: float  # the same, for the Gram matrix
    cholesky_rate: float
    block: int  # rows in a block of the factorisation
    bandwidth: float  # bytes/s between neighbours in the ring
    latency: float  # seconds for a hop
    launch: float  # seconds of the host's for a launch, LibTorch's dispatch included
    wait: float  # seconds to drain the device's queue and fill it again

    def calls(self, step: str, collectives: float) -> float:
        """Each call of NCCL's is one more launch, and one more wait."""
        launches, waits = CALLS[step]
        return (launches + collectives) * self.launch + (waits + collectives) * self.wait


# Assumed: about half of an H100's rated 67 TFLOP/s, and a 200 Gbit/s link for each GPU.
# src/app/forecast.hpp has the same figures.
H100 = Machine(30e12, 30e12, 3e12, 2048, 20e9, 5e-6, 8e-6, 2e-5)
# The first three are replaced by calibration; the rest is typical of shared memory.
CORE = Machine(1, 1, 1, 32, 8e9, 1e-6, 1e-6, 0)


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
            return {
                "compute": self.flops() / machine.float32_rate / ranks,
                "launches": machine.calls("adam", 1 if ranks > 1 else 0),
                "reduce": all_reduce(self.parameters),
            }

        triangle = self.parameters**2 / 2
        blocks = math.ceil(self.parameters / machine.block)
        factor = self.parameters**3 / 3 / machine.cholesky_rate / min(ranks, blocks)
        if ranks > 1:
            factor += 8 * triangle / machine.bandwidth + blocks * math.log2(ranks) * machine.latency
        passes = 2 + 2 * TRIES
        return {
            "compute": self.flops() / machine.float64_rate / ranks,
            "launches": machine.calls("lm", 1 + passes + TRIES * blocks if ranks > 1 else 0),
            "reduce": all_reduce(triangle) + passes * all_reduce(self.parameters),
            "solve": TRIES * factor,
        }


@dataclass(frozen=True)
class Iteration:
    """On a periodic grid of patches, of which each rank takes a run, with x fastest."""

    counts: tuple[int, ...]

    def seconds(self, machine: Machine, ranks: int) -> dict[str, float]:
        share = math.ceil(math.prod(self.counts) / ranks)
        # A run has two sides along each axis that it does not wrap round.
        sides = [
            min(share, math.prod(self.counts[:axis]))
            for axis in range(len(self.counts))
            if ranks > 1 and share % math.prod(self.counts[: axis + 1]) > 0
        ]
        return {
            "compute": share * PATCH_FLOPS / machine.float32_rate,
            "launches": machine.calls("patches", 3 if ranks > 1 else 0),
            "faces": sum(2 * (n * FACE_BYTES / machine.bandwidth + machine.latency) for n in sides),
            # So short a sum goes up a tree and down again.
            "reduce": 2 * 2 * math.log2(ranks) * machine.latency,
        }


def verdict(step: Step | Iteration, ranks: int) -> tuple[str, str, str]:
    """Milliseconds, the efficiency against one GPU, and the largest part."""
    parts = step.seconds(H100, ranks)
    total = sum(parts.values())
    efficiency = sum(step.seconds(H100, 1).values()) / total / ranks
    return f"{1e3 * total:.3g}", f"{efficiency:.0%}", max(parts, key=lambda name: parts[name])


def predict() -> None:
    print_header("step", "parameters", "points", "GPUs", "ms", "efficiency", "largest part")
    for step in (
        Step("adam", 162_802, 50_000),
        Step("adam", 162_802, 1_000_000),
        Step("adam", 162_002, 100_000_000),
        Step("lm", 2_042, 3_072),
        Step("lm", 2_042, 1_000_000),
        Step("lm", 20_000, 200_000),
    ):
        for ranks in (16, 64):
            sizes = (f"{step.parameters:,}", f"{step.points:,}")
            print_row(step.optimizer, *sizes, ranks, *verdict(step, ranks))

    print_header("patches", "GPUs", "ms an iteration", "efficiency", "largest part")
    for counts in ((12, 8, 8), (32, 32, 64)):
        for ranks in (1, 4, 16):
            print_row(" x ".join(map(str, counts)), ranks, *verdict(Iteration(counts), ranks))


def count(program: Path) -> None:
    """What one more step of `bench` adds. On patches, that leaves out the solver's own 7 launches
    and 2 waits, for its two dot products and three updates."""

    def counts(ranks: int, config: Path, settings: list[str], steps: int) -> Record:
        words = ["mpirun", "-n", ranks, program, "bench", config, *settings, "--steps", steps]
        printed = subprocess.run(
            [*map(str, words), "--device", "cuda"],
            env=os.environ | {"TPPINN_STAND_IN_COUNTS": "1"},
            capture_output=True,
            text=True,
            check=True,
        ).stderr
        by_rank = [json.loads(line) for line in printed.splitlines() if line.startswith("{")]
        busiest: Record = max(by_rank, key=lambda rank: rank["flops"])
        busiest["waits"] -= busiest["waits_by_name"]["synchronize"]  # bench's stopwatch
        return busiest

    names = ("launches", "waits", "flops", "messages", "bytes")
    print_header("step", "patches", "ranks", *names)
    collision = CONFIGS / "droplet/collision-3d.toml"
    for ranks, config, patches in (
        (1, PERF / "adam.toml", ""),
        (1, PERF / "lm.toml", ""),
        (1, collision, "{x=4, y=4, z=4}"),
        (1, collision, "{x=8, y=8, z=4}"),
        (2, collision, "{x=4, y=4, z=4}"),
    ):
        settings = ["--set", f"network.patches={patches}"] if patches else []
        one, two = (counts(ranks, config, settings, steps) for steps in (1, 2))
        print_row(config.stem, patches, ranks, *(f"{two[name] - one[name]:,}" for name in names))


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
    parser.add_argument("--count", type=Path, metavar="PROGRAM")
    arguments = parser.parse_args()
    if arguments.check:
        check()
    elif arguments.count:
        count(arguments.count)
    else:
        predict()


if __name__ == "__main__":
    main()
