"""One step of each optimiser on the CPU, beside the rate of matrix products on the same cores."""

import argparse
import json
import subprocess

from common import PERF, best_bench, print_header, print_row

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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    cores = arguments.cores

    rates = gemm_rates(cores)
    print_header("GFLOP/s", *rates["float32"])
    for precision, measured in rates.items():
        print_row(precision, *(f"{rate:.0f}" for rate in measured.values()))

    print()
    print_header("step", "ranks x threads", "ms", "points/s", "of the best rate", "MB a rank")
    for name, precision in (("adam", "float32"), ("lm", "float64")):
        for ranks, threads in ((cores, 1), (1, cores)):
            options = ("--threads", threads, "--device", "cpu")
            timing = best_bench(arguments.repeats, ranks, PERF / f"{name}.toml", *options)
            # Only the interior points' products count as useful work.
            per_point = ADAM_FLOPS_PER_WEIGHT_AND_POINT * ADAM_WEIGHTS
            if name == "lm":
                per_point = 2 * timing["parameters"] ** 2
            achieved = per_point * timing["points_per_second"] / 1e9
            print_row(
                name,
                f"{ranks} x {threads}",
                f"{1e3 * timing['step_seconds']:.0f}",
                f"{timing['points_per_second']:,.0f}",
                f"{achieved / max(rates[precision].values()):.1%}",
                f"{timing['peak_megabytes']:.0f}",
            )


if __name__ == "__main__":
    main()
