"""One step of ours beside the same step of each peer, and the cores' rate of matrix products."""

import json
import statistics
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
from common import PERF, Machine, Record, bench, print_header, print_row, records_of

# On AMD processors, PyTorch is half as fast again with this BLAS as with the MKL that it ships.
OPENBLAS = str(Path(sys.prefix, "lib/libopenblas.so.0"))
REPEATS = 5

# A peer is a label, a script and its options. Chunks from 125 to 1,000 points do about as well.
Peer = tuple[str, str, str]
FIRST_ORDER_PEERS = [
    ("JAX, recurrences by hand, chunks", "jax", "--chunk 250"),
    ("JAX, `jet`, chunks", "jax", "--mode jet --chunk 250"),
    ("JAX, `jvp`, chunks", "jax", "--mode forward --chunk 250"),
    ("JAX, recurrences by hand", "jax", ""),
    ("JAX, `jvp`", "jax", "--mode forward"),
    ("PyTorch compiled, recurrences by hand, chunks", "torch", "--compile --chunk 1000"),
    ("PyTorch eager, recurrences by hand, chunks", "torch", "--chunk 500"),
    ("DeepXDE", "deepxde", ""),
]
GPU_PEERS = [
    ("JAX, recurrences by hand", "jax", ""),
    ("JAX, recurrences by hand, stacked", "jax", "--mode stacked"),
    ("JAX, `jet`", "jax", "--mode jet"),
    ("PyTorch compiled, recurrences by hand", "torch", "--compile"),
    ("PyTorch eager, recurrences by hand, stacked", "torch", "--mode stacked"),
]
SECOND_ORDER_PEERS = [("JAX, recurrences by hand", "jax", "--optimizer lm")]


@dataclass(frozen=True)
class Case:
    config: str
    problem: str
    precision: str
    steps: int
    flops: float  # of the matrix products that no way of doing the step can leave out


# Forward, backward and weight gradient are each a multiply and an add, for each channel and weight.
CASES = [
    Case("adam", "collision-slow", "float32", 3, 50000 * 4 * 6 * (4 * 200**2 + 4 * 200)),
    Case("kdv5", "kdv5-two", "float64", 10, 20000 * 7 * 6 * (3 * 40**2 + 3 * 40)),
    Case("gauss-newton", "collision-slow", "float64", 8, 8000 * 2012**2 + 2012**3 / 3),
]


def gemm_rates(cores: int, precision: str) -> dict[str, float]:
    """Flops a second of all the cores at once: the best of our loops, and of the library's."""
    running = [subprocess.Popen(["tppinn-gemm"], stdout=subprocess.PIPE) for _ in range(cores)]
    each = [json.loads(process.communicate()[0])[precision] for process in running]
    totals = {name: 1e9 * sum(rates[name] for rates in each) for name in each[0]}
    return {
        maker: max(rate for name, rate in totals.items() if name.startswith(maker))
        for maker in ("ours", "blas")
    }


def time_ours(machine: Machine, case: Case, ranks: int) -> Record:
    """The median of several. A shared machine's speed drifts, so each has rates of its own."""
    options = ("--device", machine.device, "--threads", machine.ranks // ranks)
    runs = []
    for _ in range(REPEATS):
        timing = bench(ranks, PERF / f"{case.config}.toml", *options, "--steps", case.steps)
        if machine.device == "cpu":
            timing["rates"] = gemm_rates(len(machine.cores), case.precision)
        runs.append(timing)
    shares = [
        statistics.median(case.flops / run["step_seconds"] / run["rates"][maker] for run in runs)
        for maker in runs[0].get("rates", ())
    ]
    return {
        "seconds": statistics.median(run["step_seconds"] for run in runs),
        "megabytes": ranks * runs[0]["peak_megabytes"],
        "loss": runs[0]["first_loss"],
        "remark": "{:.1%} of the peak rate, {:.1%} of OpenBLAS's".format(*shares) if shares else "",
    }


def time_peer(machine: Machine, case: Case, peer: Peer, probe: Path) -> Record:
    """Adam is quickest as one process a core, each with a share of the points.

    They are spared the reduction, so their losses and gradients are added here.
    """
    _, script, options = peer
    count = 1 if peer in SECOND_ORDER_PEERS else machine.ranks
    given = (case.problem, probe, "--precision", case.precision, "--device", machine.device)
    shares = [
        machine.start_peer(
            f"{script}_step",
            *(*given, *options.split(), "--share", n, count),
            cores=machine.cores[n::count],
            preload="" if script == "jax" else OPENBLAS,
        )
        for n in range(count)
    ]
    for share in shares:
        next((line for line in share.stdout or () if line == "ready\n"), None)
    for share in shares:
        print(case.steps, file=share.stdin, flush=True)
    results = [records_of(share)[-1] for share in shares]
    totals = {key: sum(np.array(each[key]) for each in results) for key in results[0]}
    return totals | {"seconds": max(each["seconds"] for each in results)}


def timings(machine: Machine, case: Case, probe: Path) -> Iterator[tuple[str, Record]]:
    for ranks in dict.fromkeys((machine.ranks, 1)):
        yield f"ours, {ranks} x {machine.ranks // ranks}", time_ours(machine, case, ranks)
    peers = FIRST_ORDER_PEERS if machine.device == "cpu" else GPU_PEERS
    for peer in SECOND_ORDER_PEERS if case.config == "gauss-newton" else peers:
        yield peer[0], time_peer(machine, case, peer, probe)


def disagreement(result: Record, probe: Path) -> float:
    with h5py.File(probe) as file:
        pairs = [(result[name], file[name][()]) for name in ("loss", "gradient") if name in result]
    return max(float(np.linalg.norm(a - b) / np.linalg.norm(b)) for a, b in pairs)


def measure(machine: Machine) -> None:
    for case in CASES:
        probe = machine.scratch / f"{case.config}.h5"
        subprocess.check_call(["tppinn-probe", "loss", PERF / f"{case.config}.toml", probe])
        print_header(f"`{case.config}.toml`", "ms", "times ours", "MB", "remark")
        ours = 0.0
        for label, result in timings(machine, case, probe):
            apart = disagreement(result, probe)
            if not apart < (1e-4 if case.precision == "float32" else 1e-10):
                raise SystemExit(f"{label} differs by {apart:.1e} in the loss or its gradient")
            ours = ours or result["seconds"]
            print_row(
                label,
                f"{1e3 * result['seconds']:.4g}",
                f"{result['seconds'] / ours:.2f}",
                f"{result['megabytes']:.0f}",
                result.get("remark", f"agrees to {apart:.0e}"),
            )
