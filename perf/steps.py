"""One step of each optimiser on the CPU, beside the rate of matrix products on the same cores."""

import argparse
import json
import statistics
import subprocess

from common import PERF, Record, bench, print_header, print_row

# Value, psi_x, psi_xx and psi_t; forward, backward and weight gradient; a multiply and an add.
ADAM_FLOPS_PER_WEIGHT_AND_POINT = 4 * 3 * 2
ADAM_WEIGHTS = 2 * 200 + 4 * 200 * 200 + 200 * 2


def gemm_rates(cores: int) -> dict[str, dict[str, float]]:
    """GFLOP/s of all the cores at once."""
    running = [subprocess.Popen(["tppinn-gemm"], stdout=subprocess.PIPE) for _ in range(cores)]
    each = [json.loads(process.communicate()[0]) for process in running]
    return {
        precision: {name: sum(rates[precision][name] for rates in each) for name in names}
        for precision, names in each[0].items()
    }


def flops_per_point(timing: Record) -> float:
    """Only the interior points' matrix products count as useful work."""
    if timing["optimizer"] == "adam":
        return ADAM_FLOPS_PER_WEIGHT_AND_POINT * ADAM_WEIGHTS
    return 2 * float(timing["parameters"]) ** 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    cores = arguments.cores

    # A shared machine's speed drifts, so each step is set against the rates just before and after.
    rates = [gemm_rates(cores)]
    print_header("step", "ranks x threads", "ms", "points/s", "of the best rate", "MB a rank")
    for name, precision in (("adam", "float32"), ("lm", "float64")):
        for ranks, threads in ((cores, 1), (1, cores)):
            options = ("--threads", threads, "--device", "cpu", "--steps", 3)
            runs = []
            for _ in range(arguments.repeats):
                timing = bench(ranks, PERF / f"{name}.toml", *options)
                rates.append(gemm_rates(cores))
                best = statistics.mean(max(each[precision].values()) for each in rates[-2:])
                timing["share"] = flops_per_point(timing) * timing["points_per_second"] / 1e9 / best
                runs.append(timing)
            timing = sorted(runs, key=lambda run: run["share"])[len(runs) // 2]
            print_row(
                name,
                f"{ranks} x {threads}",
                f"{1e3 * timing['step_seconds']:.0f}",
                f"{timing['points_per_second']:,.0f}",
                f"{timing['share']:.1%}",
                f"{timing['peak_megabytes']:.0f}",
            )

    print()
    print_header("GFLOP/s", *rates[0]["float32"])
    for precision, names in rates[0].items():
        medians = (statistics.median(each[precision][name] for each in rates) for name in names)
        print_row(precision, *(f"{rate:.0f}" for rate in medians))


if __name__ == "__main__":
    main()
